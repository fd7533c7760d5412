#pragma once

#include "build/site.h"

// The columns of a table with memory, which outlive the edits of its query.
namespace reble {

// The rows that a step starts from. None for a new table, after --full-refresh, and where a model
// without memory built them.
std::optional<TableState> remembered_state(const BranchView& view, const Model& model);

using ColumnsBySpelling = std::map<Strings, Fields>;

struct StepColumns {
  Fields given;   // By the query.
  Fields stored;  // Those, then a history's own, then any that only earlier rows have.
};

// The session has the inputs bound, and is left with the model's own table bound too, empty. Throws
// Error for a column that the model's entries name and its query lacks, and for a change of type
// that would lose remembered values.
StepColumns step_columns(Engine& engine, EngineSession& session, const Model& model,
                         const ColumnsBySpelling& inputs,
                         const std::optional<TableState>& remembered);

// The same for a model with a StepRule. Its `stored` start with the table's own.
StepColumns columns_by_rule(Engine& engine, EngineSession& session, const Model& model,
                            const std::optional<TableState>& remembered);
const UserQuery& query_of_step(const Model& model, bool has_past);

// Whether the table's column can take the type, and keep every value and field that it has.
bool keeps_values(const Schema& earlier, const Field& old, const Type& type);

// Whether the query reads its own table anywhere but in a condition.
bool builds_on_own_rows(Engine& engine, const Model& model);

// Gives getvariable('start') and getvariable('end') their values, on DuckDB.
void set_interval(EngineSession& session, TimeUnit unit, TimeRange range);
std::string time_sql(TimeUnit unit, int64_t ms);

}  // namespace reble
