#include "branching/baseline.h"

#include <format>

#include "base/ids.h"
#include "build/build_model.h"
#include "build/engine_choice.h"
#include "build/late_model.h"
#include "build/situation.h"
#include "project/view_inputs.h"
#include "publish/refs.h"

namespace reble {
namespace {

// The calls that could give other rows now than they gave when the branch was built.
Strings calls_of_chance(const Model& model, bool is_same_day) {
  Strings calls(std::from_range, model.facts.untracked);
  std::erase_if(calls, [&](const std::string& call) {
    const ClockUse clock = clock_use_of(trim(call, "()"));
    if (clock == ClockUse::None)
      return call.starts_with("read_") && model.facts.unversioned.empty();
    return model.ignores_clock || (clock == ClockUse::Day && is_same_day);
  });
  return calls;
}

bool has_newer_rows(const BranchView& view, const Provenance& build) {
  return std::ranges::any_of(build.inputs, [&](const auto& input) {
    const TableState now = view.read(table_of_input(input.first));
    return !now.table || now.table->metadata.uuid != input.second.uuid ||
           rows_version(now) != input.second.rows;
  });
}

}  // namespace

Baseline::Baseline(const Workspace& workspace, const BranchView& view)
    : workspace_(workspace), view_(view), reach_(workspace, view), unedited_(view.record()) {
  unedited_.scope.clear();
  unedited_.orders.clear();
  unedited_.rehearsal = {};
}

BaselineTable Baseline::of(const TableName& table) {
  // A run on main answers for all that it publishes.
  if (view_.record().transient || reach_.of(table) != ChangeReach::Edit)
    return {view_.anchored(table)};
  return settle(table);
}

std::string Baseline::recipe_of(const TableName& table) {
  if (view_.record().transient || !view_.record().anchors.contains(table)) return {};
  // A table with memory may read itself.
  const auto [entry, is_new] = recipes_.try_emplace(table, table.text());
  if (!is_new) return entry->second;
  const Model* model = workspace_.project().find(table);
  const auto published = view_.has_built(table) ? published_build(table) : std::nullopt;
  bool is_known = true;
  Strings parts{identity_of(view_.anchored(table)), identity_of(view_.read(table)),
                std::format("{} {}", std::to_underlying(reach_.of(table)),
                            std::to_underlying(reach_.own(table))),
                model == nullptr ? "" : model->version.source_hash};
  if (published) {
    is_known =
        published->files.empty() && published->day.empty() && (model == nullptr || !model->render);
    for (const std::string& input : published->inputs | std::views::keys) {
      parts.push_back(recipe_of(table_of_input(input)));
      is_known &= !parts.back().empty();
    }
  }
  return entry->second = is_known ? sha256_hex(dump_json(parts)) : "";
}

BranchView Baseline::unedited_view() {
  return {scratch_view_ ? *scratch_view_ : view_.catalog(), unedited_};
}

// A table with memory steps on from whatever another tool has left in it.
std::optional<Provenance> Baseline::published_build(const TableName& table) const {
  const TableState state = view_.anchored(table);
  const auto build = last_build(state, unedited_.base_ref);
  return build && build->memory ? build : provenance_of(state);
}

// Makes the unedited view give the table as the base's SQL would read it.
const BaselineTable& Baseline::settle(const TableName& table) {
  const auto [entry, is_new] = settled_.try_emplace(table, view_.anchored(table));
  BaselineTable& found = entry->second;
  if (!is_new) return found;
  if (!view_.has_built(table)) {
    if (!unedited_.anchors.contains(table)) pin_what_pins_read();
    if (std::set<TableName> seen;
        unedited_.anchors.contains(table) || !follows_from_pins(table, seen))
      return found;
  } else if (reach_.of(table) == ChangeReach::None) {
    unedited_.scope.insert(table);
    return found;
  }
  if (const auto published = published_build(table)) {
    found = bring_up_to_date(table, *published);
  } else if (rows_version(found.state) != 0) {
    found.note = "another tool wrote its rows, so no SQL is known to give them";
  }
  return found;
}

// Where the edit drops an input, the branch has no pin of it. But it may pin a model that read it.
void Baseline::pin_what_pins_read() {
  if (std::exchange(has_all_pins_, true)) return;
  for (const TableName& table : view_.record().anchors | std::views::keys) {
    if (!view_.has_built(table)) pin_inputs_of(view_.anchored(table));
  }
}

void Baseline::pin_inputs_of(const TableState& state) {
  const auto build = provenance_of(state);
  if (!build) return;
  for (const auto& [text, read] : build->inputs) {
    const TableName input = table_of_input(text);
    if (unedited_.anchors.contains(input)) continue;
    const TableState now = view_.base(input);
    if (!now.table || now.table->metadata.uuid != read.uuid) continue;
    if (const auto then = state_with_rows(now, read.rows)) {
      unedited_.anchors[input] = anchor_at(*then);
      pin_inputs_of(*then);
    }
  }
}

// As a model does that lay between a pin and the edited model, until the edit bypassed it.
bool Baseline::follows_from_pins(const TableName& table, std::set<TableName>& seen) const {
  const auto build = seen.insert(table).second ? published_build(table) : std::nullopt;
  return build && std::ranges::any_of(build->inputs | std::views::keys, [&](const auto& text) {
           const TableName input = table_of_input(text);
           return view_.record().anchors.contains(input) || follows_from_pins(input, seen);
         });
}

// A history's rows hold the time of their step, and a by_time model's intervals follow from it.
int64_t Baseline::time_of_build(const TableName& table) const {
  if (!view_.has_built(table)) return workspace_.warehouse.clock();
  const TableState state = view_.stored(table);
  const auto built = provenance_of(state);
  const auto published = published_build(table);
  const bool has_stepped = built && built->memory && published && published->memory &&
                           built->memory->at_ms > published->memory->at_ms;
  return has_stepped ? built->memory->at_ms : state.snapshot()->timestamp_ms;
}

// Of that one model. Empty unless it is the very model that built the table, on the same inputs.
std::optional<Project> Baseline::published_project(const TableName& table,
                                                   const Provenance& published) const {
  auto model = workspace_.git().read_earlier(
      recorded_sql(view_.anchored(table).table->metadata, published.version.source_hash),
      table.name);
  if (!model || !model->version.same_as(published.version)) return std::nullopt;
  model->name = short_name(workspace_, table);
  model->table = table;
  ViewInputs(workspace_.engine, workspace_.warehouse.catalog, workspace_.project().names())
      .write_out(*model);
  model->bare_names = bare_names_in(published, table, model->facts);
  model->query.origin = "the published SQL of " + model->name;
  return Project({std::move(*model)}, workspace_.project().names());
}

BaselineTable Baseline::bring_up_to_date(const TableName& table, const Provenance& published) {
  const TableState as_published = view_.anchored(table);
  const auto stale = [&](std::string note) {
    return BaselineTable{as_published, Basis::StaleTable, std::move(note)};
  };
  for (const std::string& text : published.inputs | std::views::keys) {
    if (const TableName input = table_of_input(text); settle(input).basis == Basis::StaleTable)
      return stale(std::format("it reads {}, whose SQL cannot be run either",
                               short_name(workspace_, input)));
  }
  const BranchView unedited = unedited_view();
  const auto without_sql = [&](std::string note) {
    return has_newer_rows(unedited, published) ? stale(std::move(note))
                                               : BaselineTable{as_published};
  };
  for (const auto& [file, version] : published.files) {
    if (workspace_.git().is_in_checkout(file) &&
        version !=
            workspace_.sources.files().of(file, workspace_.engine, workspace_.warehouse.storage))
      return without_sql(std::format("it reads {}, whose earlier content is not kept", file));
  }

  const Model* model = workspace_.project().find(table);
  std::optional<Project> earlier;
  if (model == nullptr || !model->version.same_as(published.version)) {
    earlier = published_project(table, published);
    model = earlier ? earlier->find(table) : nullptr;
  }
  if (model == nullptr) return without_sql("it is not recorded, or was run under other settings");
  for (const Input& input : model->inputs) {
    if (!published.inputs.contains(input.table.text()))
      return without_sql(std::format("the name {} now means another table", input.table.name));
  }

  const int64_t at_ms = time_of_build(table);
  const Warehouse& real = workspace_.warehouse;
  const BuildSite then{{real.catalog, real.storage, [at_ms] { return at_ms; }},
                       workspace_.engine,
                       workspace_.sources,
                       unheard_};
  const Reason reason = check_staleness(then, unedited, *model);
  if (!reason.is_stale() && reason.cause != Cause::NewDay && reason.cause != Cause::LaterRows)
    return {as_published};
  if (std::string obstacle = obstacle_to(*model, published, at_ms); !obstacle.empty())
    return stale(std::move(obstacle));
  try {
    return build(*model, published, at_ms);
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    workspace_.report.warn(error.what());
    return stale("it fails");
  }
}

std::string Baseline::obstacle_to(const Model& model, const Provenance& published,
                                  int64_t at_ms) const {
  if (model.render && workspace_.project().find(model.table) != &model)
    return "its macros look at the warehouse";
  if (model.refusal) return "reble cannot run it";
  // Another engine's machines could not reach the scratch folder.
  for (const EngineKind engine : {engine_to_build(workspace_.engine.options(), model),
                                  engine_to_read(workspace_, view_, {&model.table, 1}),
                                  engine_named(published.engine).value_or(EngineKind::DuckDb)}) {
    if (!abilities_of(engine).is_embedded)
      return std::format("it is built or compared on {}", abilities_of(engine).title);
  }
  if (const auto known = as_built(model, published); known && !known->facts.untracked.empty())
    return std::format("it uses {}, which varies from run to run", join(known->facts.untracked));
  const bool is_same_day = model.facts.clock == ClockUse::Day &&
                           day_read_by(workspace_, model, EngineKind::DuckDb) ==
                               date_on(workspace_.engine, EngineKind::DuckDb, at_ms);
  const Strings calls = calls_of_chance(model, is_same_day);
  return calls.empty() ? "" : std::format("it uses {}, which varies from run to run", join(calls));
}

BaselineTable Baseline::build(const Model& model, const Provenance& published, int64_t at_ms) {
  if (!scratch_) {
    scratch_.emplace(view_.catalog(), workspace_.engine.options());
    scratch_view_.emplace(*scratch_, workspace_.settings.space, std::vector<TableName>());
  }
  const BuildSite site{{*scratch_, workspace_.warehouse.storage, [at_ms] { return at_ms; }},
                       workspace_.engine,
                       workspace_.sources,
                       unheard_,
                       workspace_.increments};
  scratch_->open(model.table);
  // An unedited model keeps the branch's build as its draft. Below a refactoring, its inputs turn
  // out to hold the same rows, and so its query is not run again.
  if (reach_.own(model.table) != ChangeReach::None || !view_.has_built(model.table))
    scratch_->commit({{model.table, {.updates = {RemoveRef{unedited_.name}}}}});
  scratch_view_->reload(model.table);
  unedited_.scope.insert(model.table);

  const BranchView unedited = unedited_view();
  const RunIdentity run{.run_id = random_hex(12)};
  const bool follows_clock = model.time || !published.day.empty();
  const ModelResult result =
      ModelBuilder(site, unedited, run).build(model, {.minds_time = follows_clock});
  if (result.error) throw Error(*result.error);
  return {unedited.read(model.table), Basis::Sql};
}

}  // namespace reble
