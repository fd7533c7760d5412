#include "build/describe.h"

#include <format>

#include "build/situation.h"
#include "project/sql_files/header.h"

namespace reble {
namespace {

std::string place_of_description(const Model& model, const std::string& column) {
  if (model.kind == ModelKind::Seed) return model.query.origin + ": " + model.seed.place;
  const std::vector<HeaderLine> lines = header_lines(model.text());
  const auto line = std::ranges::find(lines, column, described_column);
  return std::format("{}:{}", model.query.origin, line == lines.end() ? 1 : line->number);
}

void add_dotted_names(const Fields& fields, const std::string& above, Strings& names) {
  for (const Field& field : fields) {
    names.push_back(above + lower(field.name));
    add_dotted_names(field.type.fields, above + lower(field.name) + ".", names);
  }
}

// Nothing is computed, so the record goes on saying what the rows came from.
void keep_origin_of_rows(const BuildJob& job, Provenance& provenance) {
  const TableState state = job.state_at(job.plan.starts.front());
  const Provenance build = *provenance_of(state);
  provenance.inputs = build.inputs;
  provenance.files = build.files;
  provenance.day = build.day;
  provenance.engine = build.engine;
  provenance.is_reshaped = !has_shape_of_build(job.model, state, build);
  // Where the base is a branch, these rows may be that one's work, and are handed back to it as
  // such.
  const bool is_nested = job.view.catalog().state().find(job.view.record().base_ref) != nullptr;
  if (job.plan.starts.front() == Start::Base && !is_nested) provenance.describes = Describes::Only;
}

}  // namespace

Descriptions descriptions_of(const TableState& state, const std::string& base_ref) {
  return last_build(state, base_ref).value_or(Provenance()).descriptions;
}

void check_described_columns(const Model& model, const Fields& columns) {
  // dbt's YAML may go on describing a column that has gone.
  if (model.column_descriptions.empty() || model.is_from_dbt()) return;
  Strings names;
  add_dotted_names(columns, "", names);
  for (const std::string& column : model.column_descriptions | std::views::keys) {
    if (!std::ranges::contains(names, column))
      throw Error(Exit::BadModel,
                  std::format("{}: {} has a description, and is not a column",
                              place_of_description(model, column), column),
                  "the columns are " + join(names));
  }
}

Attempt describe_only(const BuildJob& job) {
  const TableState state = job.state_at(job.plan.starts.front());
  const Provenance build = *provenance_of(state);
  check_described_columns(job.model, state.schema().fields);
  PreparedTable target{state.table, state.schema_id, build.spec_id, build.sort_order_id};
  if (job.plan.starts.front() == Start::Base && !has_shape_of_build(job.model, state, build)) {
    target.spec_id = state.table->metadata.default_spec_id;
    target.sort_order_id = state.table->metadata.default_sort_order_id;
  }
  return Written{{.target = target, .start = state, .memory = build.memory, .kept = build.kept}};
}

void add_descriptions(const BuildJob& job, const Demand& demand, TableWrite& write,
                      Provenance& provenance) {
  const TableState base = job.state_at(Start::Base);
  const Descriptions earlier = descriptions_of(base, job.view.record().base_ref);
  const auto draft = job.view.has_built(job.model.table) ? provenance_of(job.state_at(Start::Draft))
                                                         : std::nullopt;
  const Descriptions given = demand.descriptions.value_or(
      draft && draft->describes != Describes::No ? draft->descriptions : earlier);
  const bool are_new = given.digest() != earlier.digest();
  provenance.descriptions = are_new ? given : earlier;
  provenance.describes = are_new ? Describes::Also : Describes::No;
  if (job.plan.way == Way::Describe) keep_origin_of_rows(job, provenance);

  const Schema& written = write.target.table->metadata.schema(write.target.schema_id);
  Schema schema = written;
  schema.fields =
      with_docs(written.fields, given, base.table ? base.schema().fields : Fields(), earlier);
  if (schema.same_columns(written)) return;
  write.target = prepare_docs(job.site.warehouse, write.target, schema, write.added);
  if (write.start)
    write.start = {write.target.table, write.start->snapshot_id, write.target.schema_id};
}

}  // namespace reble
