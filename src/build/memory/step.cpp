#include "build/memory/step.h"

#include <format>

#include "build/contract.h"
#include "build/memory/sources.h"
#include "diff/comparable.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

StepColumns columns_of_step(const BuildJob& job, DuckDbSession& session,
                            const std::optional<TableState>& remembered) {
  ColumnsBySpelling inputs;
  for (const auto& [spelling, table] : job.model.inputs) {
    const TableState state = job.view.read(table);
    if (!state.table) continue;
    inputs[spelling] = state.schema().fields;
    session.bind_empty(spelling, inputs[spelling]);
  }
  return step_columns(job.site.engine, session, job.model, inputs, remembered);
}

}  // namespace

Stepper::Stepper(const BuildJob& given_job)
    : job(given_job),
      session(job.site.engine, job.site.warehouse.storage),
      remembered(remembered_state(job.view, job.model)),
      start(remembered),
      earlier_columns(start ? start->schema().fields : Fields()),
      last(start ? last_build(*start, job.view.record().base_ref) : std::nullopt),
      wanted(columns_of_step(job, session, start)),
      prepared(prepare_output(job, wanted.stored)),
      target(target_in(prepared)),
      // Time moves on from step to step, whatever the machines' clocks say.
      memory{name_of(job.model.kind),
             std::max(job.site.warehouse.clock(), last ? last->memory->at_ms + 1 : 0)} {
  note_sources(job, memory);
  if (!start) return;
  repeats_last = last && !has_new_data(job, *last->memory);
  start = TableState{prepared.table, start->snapshot_id, prepared.schema_id};
  bool keeps_columns = start->snapshot() != nullptr;
  for (const Field& old : earlier_columns) {
    // Only a rule can drop a column, or change its type for one that does not hold its values.
    const Field* kept = find_named(wanted.stored, old.name);
    if (kept == nullptr) continue;
    if (!keeps_values(remembered->schema(), old, kept->type)) {
      retypes = true;
      continue;
    }
    for_each_field(
        {old}, [&](const Field& part) { keeps_columns &= !path_to(columns(), part.id).empty(); });
  }
  if (!keeps_columns)
    throw Error(std::format("table {} was changed by another writer", job.model.table.text()),
                "reble promote takes the step again on the table as it is now");
}

size_t Stepper::position_of(const std::string& column) const {
  return find_named(columns(), column) - columns().data();
}

std::vector<size_t> Stepper::positions_of(const Strings& names) const {
  std::vector<size_t> positions;
  for (const std::string& name : names) positions.push_back(position_of(name));
  return positions;
}

std::vector<size_t> Stepper::given_positions() const {
  return std::views::iota(size_t{0}, wanted.given.size()) | std::ranges::to<std::vector>();
}

std::string Stepper::all(const std::string& prefix) const {
  return sql::numbered(prefix + "c", columns().size());
}

Relation Stepper::stage_query() {
  const Model& model = job.model;
  const UserQuery& query = query_of_step(model, remembered.has_value());
  job.bind_inputs(session, &query == &model.query ? model.facts : QueryFacts());
  // Under dbt's rules the query runs before the table's columns change.
  const std::optional<TableState>& own = model.step ? remembered : start;
  for (const Strings& spelling : model.own_spellings) {
    if (own) session.bind_table(spelling, *own, model.facts.filter_for(spelling));
  }
  return stage_model(job.site.engine, session, model, query);
}

std::string Stepper::query_rows() { return shaped(stage_query()); }

std::string Stepper::shaped(const Relation& rows) const {
  // A collation that the query gives a column would make other texts equal.
  const bool may_collate = lower(job.model.query.sql).contains("collate");
  Strings values;
  for (const Field& column : columns()) {
    const size_t at = values.size();
    const Field* given = find_named(rows.columns, column.name);
    std::string value = sql::cast(
        given != nullptr ? std::format("q.c{}", given - rows.columns.data()) : "NULL", column.type);
    if (may_collate && column.type.kind == Kind::String)
      value = std::format("decode(encode({}))", value);
    values.push_back(std::format("{} AS c{}", value, at));
  }
  return std::format("SELECT {} FROM {}", join(values), rows.from);
}

Relation Stepper::relation(const std::string& select) const {
  return {std::format("({}) AS q({})", select, all()), columns()};
}

void Stepper::keep(const std::string& name, const std::string& select) {
  session.keep(name, select, columns().size());
  session.compare_exactly();
}

// Only with "=" does the engine pass over the parts of files that hold none of the keys.
std::string Stepper::same_key(const std::string& kept, const std::vector<size_t>& key) {
  Strings conditions;
  for (const size_t column : key) {
    const bool has_null =
        !session.rows(std::format("SELECT 1 FROM {} WHERE c{} IS NULL LIMIT 1", kept, column))
             .empty();
    conditions.push_back(
        std::format("t.c{0} {1} s.c{0}", column,
                    has_null || columns()[column].type.nested() ? "IS NOT DISTINCT FROM" : "="));
  }
  return join(conditions, " AND ");
}

std::string Stepper::differs(const std::vector<size_t>& positions) const {
  Strings conditions{"false"};
  for (const size_t column : positions) {
    const Type& type = columns()[column].type;
    const auto form = [&](char side) {
      return comparable(session.flavour(), std::format("{}.c{}", side, column), type, type);
    };
    conditions.push_back(std::format("({} IS DISTINCT FROM {})", form('s'), form('t')));
    // Variants such as 1 and 1.0 are equal, and differ as JSON.
    if (type.kind == Kind::Variant)
      conditions.push_back(
          std::format("(s.c{0}::JSON::VARCHAR IS DISTINCT FROM t.c{0}::JSON::VARCHAR)", column));
  }
  return std::format("({})", join(conditions, " OR "));
}

Written Stepper::add(const std::string& select, const Strings& key) {
  const TableWrite write{prepared, start, session.write(relation(select), target)};
  if (!key.empty()) check_written_key(session, session.storage(), write, key);
  return {write, {{Cause::RowsAdded, "", write.rows_written()}}};
}

namespace {

Written take_step(Stepper& stepper) {
  const BuildJob& job = stepper.job;
  if (job.model.step && job.model.step->action != StepRule::Action::OfKind)
    return job.model.kind == ModelKind::History ? step_snapshot(stepper) : step_by_rule(stepper);
  // Such as a running total, which would count the same data twice.
  if (stepper.repeats_last && builds_on_own_rows(job.site.engine, job.model))
    return Written{{.target = stepper.prepared, .start = stepper.start}, {{Cause::AwaitsNewData}}};
  switch (job.model.kind) {
    case ModelKind::History: return step_history(stepper);
    case ModelKind::Append: return step_append(stepper);
    case ModelKind::Merge: return step_merge(stepper);
    case ModelKind::ByTime: return step_by_time(stepper);
    default: std::unreachable();
  }
}

}  // namespace

Attempt step(const BuildJob& job) {
  Stepper stepper(job);
  Written written = take_step(stepper);
  written.write.memory = stepper.memory;
  return written;
}

}  // namespace reble
