#include "branching/leaving.h"

#include <format>

#include "branching/drift.h"
#include "branching/forgetting.h"
#include "branching/lifecycle.h"
#include "branching/lost_models.h"
#include "branching/renaming.h"
#include "diff/remainder.h"
#include "publish/departures.h"

namespace reble {
namespace {

using Point = GitBaseline::Point;

bool is_deleted_since(const Workspace& workspace, const TableName& table, Point point) {
  return workspace.git().had_model(short_name(workspace, table), point);
}

bool is_deleted_by_change(const Workspace& workspace, const BranchView& view,
                          const TableName& table) {
  // On main a change is committed first, and so is the last commit.
  const bool is_on_base = view.record().name == view.record().base_ref;
  return is_deleted_since(workspace, table, Point::MergeBase) ||
         (is_on_base && is_deleted_since(workspace, table, Point::BeforeHead));
}

// Why a deleted file is not enough to go by; else empty.
std::string why_deletion_is_not_enough(const Workspace& workspace, const TableState& base) {
  const TableMetadata& table = base.table->metadata;
  const auto built = provenance_of(base);
  if (!built) return "another tool has written to it";
  if (was_retirement_reverted(table, built->version.fingerprint))
    return "it was retired before, and that was reverted";
  Model deleted;
  deleted.name = short_name(workspace, base.table->name);
  deleted.table = base.table->name;
  deleted.query.origin = deleted.table.name + ".sql";
  const auto published =
      workspace.git().read_earlier(recorded_sql(table, built->version.source_hash), deleted.name);
  if (workspace.git().has_taken_in(deleted, published ? published->version : built->version,
                                   std::nullopt, {}) == true)
    return {};
  return std::format("change-set {} published SQL for it that this checkout's history lacks",
                     built->changeset);
}

// Whether the table goes on as it should once its input has left that name.
bool follows(const Workspace& workspace, const BranchView& view, const TablePtr& reader,
             const std::set<TableName>& published, bool is_rename) {
  const TableName& name = reader->name;
  if (published.contains(name) || view.record().departures.retired.contains(name) ||
      is_declared_input(workspace, name))
    return true;
  const Model* model = workspace.project().find(name);
  // SQL that has a bare name finds the table in its new namespace.
  return is_rename && model != nullptr && !differs_from(*model, view.base(name), workspace.git());
}

Strings readers_left_behind(const Workspace& workspace, const BranchView& view,
                            const std::vector<TablePtr>& tables, const TableName& input,
                            const std::set<TableName>& published) {
  const std::string& uuid = view.catalog().table(input)->metadata.uuid;
  Strings readers;
  for (const TablePtr& table : tables) {
    const auto built = last_build(TableState::at_ref(table, kMain), kMain);
    if (built && built->read_of(input, uuid) != nullptr &&
        !follows(workspace, view, table, published,
                 view.record().departures.renamed.contains(input)))
      readers.push_back(short_name(workspace, table->name));
  }
  return readers;
}

}  // namespace

std::vector<TablePtr> take_deleted_models(const Workspace& workspace, Strings& selectors) {
  const Project& project = workspace.project();
  std::optional<std::vector<TablePtr>> leftovers;
  std::vector<TablePtr> named;
  std::erase_if(selectors, [&](const std::string& name) {
    if (name.find_first_of("/*?[") != std::string::npos ||
        std::ranges::any_of(project.models(), [&](const Model* model) {
          return same_name(name, model->name) || names_table(workspace, {name}, model->table);
        }))
      return false;
    if (!leftovers) leftovers = tables_without_model(workspace);
    const auto found = std::ranges::find_if(*leftovers, [&](const TablePtr& table) {
      return is_name_of(workspace, name, table->name);
    });
    if (found != leftovers->end()) named.push_back(*found);
    return found != leftovers->end();
  });
  return named;
}

std::map<TableName, std::string> plan_retirements(const Workspace& workspace,
                                                  const BranchView& view,
                                                  const std::vector<TablePtr>& named,
                                                  bool asks_git) {
  std::map<TableName, std::string> retired = view.record().departures.retired;
  std::erase_if(retired, [&](const auto& entry) {
    const TableState base = view.base(entry.first);
    return workspace.project().find(entry.first) != nullptr || !base.table || is_retired(base) ||
           is_declared_input(workspace, entry.first);
  });
  const bool leads_to_main = view.record().base_ref == kMain;
  for (const TablePtr& table : named) {
    const std::string name = short_name(workspace, table->name);
    if (!leads_to_main)
      throw Error(Exit::Usage, std::format("only a branch of main can retire {}", name),
                  "name it in a run of such a branch");
    if (is_declared_input(workspace, table->name))
      throw Error(Exit::Usage, std::format("lineage.inputs keeps {} as it is", name),
                  "to retire it, take it out of that list first");
    retired[table->name] = base_fingerprint(view, table->name);
  }
  if (!asks_git || !leads_to_main || workspace.git().commit().empty()) return retired;
  for (const TablePtr& table : tables_without_model(workspace)) {
    const TableName& name = table->name;
    const auto known = retired.find(name);
    if (is_declared_input(workspace, name) || !is_deleted_by_change(workspace, view, name) ||
        (known != retired.end() && known->second == base_fingerprint(view, name)))
      continue;
    const std::string why = why_deletion_is_not_enough(workspace, view.base(name));
    if (why.empty()) {
      retired[name] = base_fingerprint(view, name);
      continue;
    }
    workspace.report.warn(std::format(
        "the model {0} is gone, and its table stays, since {1}; to retire it on purpose: reble run "
        "--models {0}",
        short_name(workspace, name), why));
  }
  return retired;
}

std::map<TableName, TableName> plan_renames(const Project& project, const BranchRecord& record,
                                            const std::set<TableName>& more) {
  std::map<TableName, TableName> renamed;
  for (const Model* model : project.models()) {
    if (model->moves_to && (record.scope.contains(model->table) || more.contains(model->table)))
      renamed[model->table] = *model->moves_to;
  }
  return renamed;
}

Departures pending_departures(const Workspace& workspace, const BranchView& view) {
  const Project& project = workspace.project();
  return {plan_retirements(workspace, view, {}, true),
          plan_renames(project, view.record(), {std::from_range, project.tables()})};
}

Strings describe_departures(const Workspace& workspace, const Departures& wanted,
                            const Departures& known) {
  Strings words;
  for (const auto& entry : wanted.retired) {
    if (!std::ranges::contains(known.retired, entry))
      words.push_back(short_name(workspace, entry.first));
  }
  for (const auto& entry : wanted.renamed) {
    if (!std::ranges::contains(known.renamed, entry))
      words.push_back(std::format("{} -> {}", short_name(workspace, entry.first),
                                  short_name(workspace, entry.second)));
  }
  return words;
}

bool was_built_from(const BranchView& view, const Model& model,
                    const std::vector<TablePtr>& tables) {
  return std::ranges::any_of(tables, [&](const TablePtr& table) {
    const auto built = provenance_of(view.base(model.table));
    return built && built->read_of(table->name, table->metadata.uuid) != nullptr;
  });
}

std::optional<Error> find_uncommitted_deletion(const Workspace& workspace,
                                               const Departures& departures, const Strings& named) {
  Strings names;
  for (const TableName& table : departures.retired | std::views::keys) {
    if (!names_table(workspace, named, table) && is_deleted_since(workspace, table, Point::Head))
      names.push_back(short_name(workspace, table));
  }
  if (names.empty()) return std::nullopt;
  return Error(
      Exit::Blocked,
      std::format("a run on main publishes at once, and the deletion of {} is not committed",
                  join(names)),
      std::format("try it on a branch (git switch -c NAME), or commit it; or, to retire it on "
                  "purpose: reble run --models {}",
                  join(names, ",")));
}

std::optional<Error> find_obstacle_to_leaving(const Workspace& workspace, const BranchView& view,
                                              const std::set<TableName>& published) {
  const auto& [retired, renamed] = view.record().departures;
  if (view.record().base_ref != kMain || (retired.empty() && renamed.empty())) return std::nullopt;
  std::vector<TableName> leaving;
  for (const auto& [table, fingerprint] : retired) {
    if (!view.base(table).table || is_retired(view.base(table))) continue;
    leaving.push_back(table);
    if (base_fingerprint(view, table) == fingerprint) continue;
    return Error(
        Exit::Blocked,
        std::format("{} has new SQL or another tool's rows since the run that retires it",
                    table.text()),
        std::format("update the checkout and run again; or, to retire it on purpose: reble run "
                    "--models {}",
                    short_name(workspace, table)));
  }
  for (const auto& [from, to] : renamed) {
    const std::string why =
        view.base(from).table ? obstacle_to_rename(workspace, from, to) : "it is gone";
    if (!why.empty()) return cannot_rename(from, to, why);
    leaving.push_back(from);
  }
  const std::vector<TablePtr> tables = load_all_tables(workspace);
  for (const TableName& table : leaving) {
    const Strings readers = readers_left_behind(workspace, view, tables, table, published);
    if (readers.empty()) continue;
    return Error(
        Exit::Blocked,
        std::format("{} cannot be {}, since these published models read it: {}",
                    short_name(workspace, table), retired.contains(table) ? "retired" : "renamed",
                    join(readers)),
        "update the checkout (git pull), then edit or delete them and run again; for one that is "
        "deleted already, name it with --models to retire it too, or list it under lineage.inputs");
  }
  return std::nullopt;
}

std::string why_name_is_given_up(const Workspace& workspace, const BranchView& view,
                                 const Model& model) {
  const TableState base = view.base(model.table);
  if (!model.moves_to && rows_version(base) != 0) return {};
  const auto left = find_left_name(view.catalog().state(), model.moves_to.value_or(model.table));
  if (!left) return is_retired(base) ? "was retired" : "";
  // This change stores again what was inline.
  if (const auto before = workspace.git().model_before(model);
      before && before->kind == ModelKind::Inline)
    return {};
  // A file that this change adds, with other SQL, is a new model of that name.
  if (!model.moves_to && left->fingerprint != model.version.fingerprint &&
      workspace.git().shows_edit(model) && !workspace.git().version_before(model))
    return {};
  if (left->by_revert)
    return std::format("lost that name when the promote {} was reverted", left->promote);
  return left->renamed_to.name.empty()
             ? std::format("was retired by the promote {}", left->promote)
             : std::format("was renamed to {} by the promote {}",
                           short_name(workspace, left->renamed_to), left->promote);
}

TableDiff diff_of_retirement(const Workspace& workspace, const BranchView& view,
                             const TableName& table) {
  TableDiff diff{.table = table};
  diff.warnings = {"its model is gone, so promote retires it"};
  const TableState base = view.base(table);
  if (!base.table) return diff;
  Storage& storage = workspace.warehouse.storage;
  diff.schema = diff_schemas(base.schema().fields, {});
  diff.removed = counted_scan(workspace.engine, storage, plan_scan(storage, base)).rows;
  return diff;
}

}  // namespace reble
