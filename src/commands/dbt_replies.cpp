#include "commands/dbt_replies.h"

#include <format>

#include "branching/lost_models.h"
#include "build/engine_choice.h"
#include "engine/dialect.h"
#include "project/selector.h"

namespace reble {
namespace {

constexpr size_t kNamesShown = 5;

std::set<std::string> names_of_nodes(DbtProject& dbt, const DbtGraph::Ids& ids) {
  std::set<std::string> names;
  for (const std::string& id : ids) {
    if (dbt.names().contains(id)) names.insert(dbt.names().at(id));
  }
  return names;
}

// As in dbt, a selector may match nothing. But a list with commas is how our own hints write one,
// and to dbt it would mean no node at all.
DbtGraph::Ids pick_nodes(Context& context, const Strings& selectors, std::string_view flag) {
  Strings idle;
  DbtGraph::Ids ids = context.dbt()->graph().select(selectors, idle);
  for (const std::string& selector : idle) {
    const std::string problem = std::format("{} {} matches nothing", flag, selector);
    if (selector.contains(','))
      throw Error(problem,
                  "as in dbt, a comma means that both must hold; put spaces between alternatives");
    if (ids.empty() && flag == "--select")
      throw Error(problem, "check the name; reble lineage shows all models");
    context.report().warn(problem);
  }
  return ids;
}

DbtGraph::Ids excluded_nodes(Context& context, const Strings& typed) {
  DbtProject& dbt = *context.dbt();
  if (typed.empty() && dbt.settings().excluded.empty()) return {};
  Strings idle;
  DbtGraph::Ids ids = dbt.graph().select(dbt.settings().excluded, idle);
  ids.merge(pick_nodes(context, typed, "--exclude"));
  return ids;
}

// By what is passed over, such as "GRANT in a post-hook".
std::map<std::string, Strings> passed_over_in(DbtProject& dbt, const ModelList& models) {
  std::map<std::string, Strings> found;
  for (const Json& hook : dbt.compilation().project().at("hooks")) {
    for (const std::string what : member(hook, "passed_over"))
      found[what].push_back(hook.at("name"));
  }
  for (const Model* model : models) {
    for (const std::string& what : model->passed_over) found[what].push_back(model->name);
  }
  return found;
}

std::string first_few(const Strings& names) {
  return join(names | std::views::take(kNamesShown)) +
         (names.size() > kNamesShown ? std::format(" and {} more", names.size() - kNamesShown)
                                     : "");
}

Json counts_by_type(DbtProject& dbt) {
  Json counts = Json::object();
  for (const char* type : {"model", "seed", "snapshot", "source", "test", "unit_test", "exposure"})
    counts[std::format("{}s", type)] =
        std::ranges::count_if(dbt.compilation().graph(), [&](const Json& node) {
          return type_of_node(node.at("id").get_ref<const std::string&>()) == type;
        });
  return counts;
}

Json what_does_not_run(DbtProject& dbt, const Engine& engine, const Project& project) {
  Json refused = Json::array();
  const auto add = [&](const std::string& name, const std::string& reason) {
    refused.push_back({{"name", name}, {"reason", reason.substr(0, reason.find('\n'))}});
  };
  for (const Model* model : project.models()) {
    if (model->refusal) {
      add(model->name, model->refusal->what());
    } else if (!model->facts.obstacle.empty()) {
      add(model->name, std::format("{}: {}", model->query.origin, model->facts.obstacle));
    } else if (engine_to_build(engine.options(), *model) == EngineKind::DuckDb) {
      try {
        refuse_untested(engine, model->facts.untested, "DuckDB", model->query.origin);
      } catch (const Error& error) {
        add(model->name, error.what());
      }
    }
  }
  for (const Json* list :
       {&dbt.compilation().project().at("hooks"), &dbt.compilation().tests().at("tests")}) {
    for (const Json& entry : *list) {
      if (entry.contains("refusal")) add(entry.at("name"), entry.at("refusal"));
    }
  }
  return refused;
}

}  // namespace

std::set<std::string> selected_names(Context& context, const Strings& selectors) {
  if (DbtProject* dbt = context.dbt())
    return names_of_nodes(*dbt, pick_nodes(context, selectors, "--select"));
  const Selected selected =
      select_models(context.workspace().project(), split_list(join(selectors, " "), ", "));
  std::set<std::string> names{std::from_range, names_of(selected.inline_models)};
  for (const Model* model : selected.models) names.insert(model->name);
  return names;
}

void resolve_for_dbt(Context& context, Selection& selection) {
  DbtProject& dbt = *context.dbt();
  const std::set<std::string> excluded =
      names_of_nodes(dbt, excluded_nodes(context, selection.excluded));
  const bool refreshes_all = selection.full_refresh == Strings{"*"};
  if (refreshes_all) selection.full_refresh.clear();
  if (refreshes_all && !selection.models.empty())
    throw Error(Exit::Usage, "a bare --full-refresh goes with --select, and not with --models");
  selection.excluded.clear();
  for (const Model* model : context.workspace().project().models()) {
    if (excluded.contains(model->name)) {
      selection.excluded.push_back(model->name);
    } else if (refreshes_all && model->step && !model->step->keeps_rows &&
               model->kind != ModelKind::History &&
               (!selection.only || selection.only->contains(model->name))) {
      selection.full_refresh.push_back(model->name);
    }
  }
}

void judge_hooks(Context& context, const Strings& excluded, const ModelList& models) {
  if (models.empty()) return;
  DbtProject& dbt = *context.dbt();
  const DbtGraph::Ids left_out = excluded_nodes(context, excluded);
  Strings lines;
  Strings names;
  for (const Json& hook : dbt.compilation().project().at("hooks")) {
    if (!hook.contains("refusal") || left_out.contains(hook.at("id"))) continue;
    lines.push_back(hook.at("refusal"));
    if (!hook.at("id").get<std::string>().empty()) names.push_back(hook.at("name"));
  }
  if (!lines.empty())
    throw Error(Exit::BadModel, join(lines, "\n"),
                names.empty() ? "nothing was written"
                              : std::format("nothing was written; to run without it: --exclude {}, "
                                            "or for good, list it under dbt.exclude in reble.yml",
                                            join(names, " ")));
  for (const auto& [what, owners] : passed_over_in(dbt, models))
    context.report().warn(
        std::format("passed over, since it changes no row: {}, of {}", what, first_few(owners)));
}

Json exposures_reached(Context& context, const std::set<TableName>& changed,
                       const std::set<TableName>& unchanged) {
  DbtProject& dbt = *context.dbt();
  const auto ids_of = [&](const std::set<TableName>& tables) {
    std::set<std::string> names;
    for (const TableName& table : tables)
      names.insert(lower(short_name(context.workspace(), table)));
    DbtGraph::Ids ids;
    for (const auto& [id, name] : dbt.names()) {
      if (names.contains(lower(name))) ids.insert(id);
    }
    return ids;
  };
  Json exposures = Json::array();
  for (const std::string& id :
       dbt.graph().descendants(ids_of(changed), SIZE_MAX, ids_of(unchanged))) {
    if (type_of_node(id) == "exposure") exposures.push_back(dbt.graph().node(id).at("exposure"));
  }
  return exposures;
}

Json dbt_account(Context& context) {
  DbtProject& dbt = *context.dbt();
  const Workspace& workspace = context.workspace();
  const Project& project = workspace.project();
  const Json& compiled = dbt.compilation().project();
  CatalogView catalog = workspace.look();
  const BranchView view(catalog, {.name = workspace.settings.default_base,
                                  .base_ref = workspace.settings.default_base});
  std::set<std::string> missing;
  Strings taken;
  for (const Model* model : project.models()) {
    if (holds_foreign_rows(workspace, view, *model)) taken.push_back(model->name);
    for (const Input& input : model->inputs) {
      if (project.find(input.table) == nullptr && !catalog.table(input.table))
        missing.insert(input.table.text());
    }
  }
  Json passed_over = Json::array();
  for (const auto& [what, owners] : passed_over_in(dbt, project.models()))
    passed_over.push_back({{"what", what}, {"of", owners}});
  return {{"project", compiled.at("name")},
          {"dbt_version", compiled.at("dbt_version")},
          {"target", compiled.at("target")},
          {"counts", counts_by_type(dbt)},
          {"not_run", what_does_not_run(dbt, workspace.engine, project)},
          {"passed_over", passed_over},
          {"missing_sources", missing},
          {"existing_tables", taken}};
}

}  // namespace reble
