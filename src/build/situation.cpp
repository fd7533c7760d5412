#include "build/situation.h"

#include "build/engine_choice.h"
#include "build/late_model.h"
#include "iceberg/scan.h"
#include "project/view_versions.h"
#include "publish/restate.h"

namespace reble {
namespace {

TableFacts facts_of(const Model& model, const TableState& state) {
  TableFacts facts{.has_rows = rows_version(state) != 0, .build = provenance_of(state)};
  facts.has_shape_of_build = facts.build && has_shape_of_build(model, state, *facts.build);
  return facts;
}

// Git is slow to ask, so it is asked last.
TableFacts facts_with_origin(const Model& model, const TableState& state, GitBaseline& git) {
  TableFacts facts = facts_of(model, state);
  if (facts.build || !facts.has_rows) return facts;
  if (const auto promoted = last_promoted(state.table->metadata)) {
    facts.last_promoted = promoted->version;
  } else {
    facts.git_shows_edit = git.shows_edit(model);
    facts.git_had_model = git.version_before(model).has_value();
  }
  return facts;
}

// A step that another branch handed on was taken from that one's base, which may be out of date.
bool descends_from(TableState state, const TableState& base) {
  const int64_t rows = rows_version(base);
  for (size_t left = state.table->metadata.snapshots.size();
       left > 0 && state.snapshot() != nullptr; --left) {
    if (rows_version(state) == rows) return true;
    state.snapshot_id = state.snapshot()->parent_id;
  }
  return rows == 0;
}

}  // namespace

bool has_shape_of_build(const Model& model, const TableState& state, const Provenance& build) {
  const TableMetadata& table = state.table->metadata;
  const auto written =
      std::ranges::find(table.schemas, schema_written(state).value_or(-1), &Schema::id);
  const bool has_its_columns =
      written != table.schemas.end() &&
      (written->id == state.schema_id ||
       (written->identifier_ids == state.schema().identifier_ids &&
        without_docs(written->fields) == without_docs(state.schema().fields)));
  return has_its_columns && !build.is_reshaped &&
         (model.partition_by || build.spec_id == table.default_spec_id) &&
         (model.sort_by || build.sort_order_id == table.default_sort_order_id);
}

Properties versions_of_files(const BuildSite& site, const Model& model) {
  Properties versions = view_versions(model.facts);
  for (const std::string& name : model.facts.files) {
    if (!is_view_mark(name))
      versions[name] = site.sources.files().of(name, site.engine, site.warehouse.storage);
  }
  return versions;
}

std::string day_read_by(const BuildSite& site, const Model& model, EngineKind engine) {
  return model.facts.clock == ClockUse::Day ? date_on(site.engine, engine, site.warehouse.clock())
                                            : "";
}

int64_t values_at_stake(const BranchView& view, const Model& model) {
  const TableState own = view.read(model.table);
  int64_t values = own.table ? rows_recorded(own) * std::ssize(own.schema().fields) : 0;
  for (const Input& input : model.inputs) {
    const TableState state = view.read(input.table);
    if (!state.table) continue;
    const auto is_read = [&](const Field& column) { return model.facts.may_read(column.name); };
    values += rows_recorded(state) * std::ranges::count_if(state.schema().fields, is_read);
  }
  return values;
}

Situation observe(const BuildSite& site, const BranchView& view, const Model& model) {
  const EngineOptions& options = site.engine.options();
  Situation situation{
      .branch = view.record().name,
      .base_ref = view.record().base_ref,
      .base_token = view.anchor_token(model.table),
      .now_ms = site.warehouse.clock(),
      .usual_engine = usual_engine(options),
      .has_default_collation = options.settings_that_shape_rows().contains("default_collation"),
      .increments = site.increments};
  situation.order = view.order_for(model.table);
  const TableState current = view.read(model.table);
  const bool has_draft = view.has_built(model.table);
  const TableState base = has_draft ? view.parent_of_build(model.table) : current;
  situation.base = has_draft ? facts_of(model, base) : facts_with_origin(model, base, site.git());
  situation.base.memory = situation.base.build
                              ? situation.base.build->memory
                              : last_build(base, situation.base_ref).value_or(Provenance()).memory;
  if (has_draft) {
    situation.draft = facts_of(model, current);
    situation.draft_has_lost_footing =
        has_lost_footing(current, base) ||
        (situation.draft->build && situation.draft->build->memory &&
         situation.draft->build->branch != situation.branch && !descends_from(current, base));
  }
  // The rest is slow to find out, and matters only beside a build of the present SQL.
  const auto is_comparable = [&](const TableFacts& table) {
    return table.build && table.build->version.same_as(model.version);
  };
  const TableFacts& compared =
      is_comparable(situation.current()) ? situation.current() : situation.base;
  if (!is_comparable(compared)) {
    if (view.record().transient) situation.values_at_stake = values_at_stake(view, model);
    return situation;
  }
  const std::optional<Provenance>& build = compared.build;
  situation.as_built = as_built(model, *build);
  const Model& known = situation.as_known(model);
  for (const Input& input : known.inputs)
    situation.inputs[input.table] = input_version(view.read(input.table), model.facts);
  situation.has_input_changed_by_branch =
      has_draft && build->describes == Describes::Only &&
      std::ranges::any_of(situation.inputs, [&](const auto& input) {
        return input.second != input_version(view.anchored(input.first), model.facts);
      });
  situation.values_at_stake = values_at_stake(view, known);
  situation.files = versions_of_files(site, known);
  for (const std::string& file : changed_files(situation.files, *build)) {
    if (site.git().is_in_checkout(file)) situation.files_in_checkout.insert(file);
  }
  situation.day =
      day_read_by(site, known, engine_named(build->engine).value_or(EngineKind::DuckDb));
  return situation;
}

Reason check_staleness(const BuildSite& site, const BranchView& view, const Model& model) {
  return decide(model, observe(site, view, model), {.minds_time = true}).reason;
}

bool differs_from(const Model& model, const TableState& built, GitBaseline& git) {
  return judge_sql(model, facts_with_origin(model, built, git)).is_edit();
}

ModelList edited_models(const BuildSite& site, const BranchView& view,
                        TableState (BranchView::*state)(const TableName&) const) {
  ModelList models = site.project().models();
  std::erase_if(models, [&](const Model* model) {
    return !differs_from(*model, (view.*state)(model->table), site.git());
  });
  return models;
}

}  // namespace reble
