#pragma once

#include "build/memory/columns.h"
#include "build/output_table.h"
#include "build/table_editor.h"

namespace reble {

// What the kinds with memory share. In their SQL, the table's columns are c0, c1, ….
class Stepper {
 public:
  // Readies the table for the query's columns.
  explicit Stepper(const BuildJob& given_job);

  [[nodiscard]] const Fields& columns() const { return target.schema.fields; }
  [[nodiscard]] size_t position_of(const std::string& column) const;
  [[nodiscard]] std::vector<size_t> positions_of(const Strings& names) const;
  // The positions of the columns that the query gives.
  [[nodiscard]] std::vector<size_t> given_positions() const;
  // "t.c0, t.c1, …" for the prefix "t.".
  [[nodiscard]] std::string all(const std::string& prefix = "") const;

  // Binds the inputs and the model's own table, and gives the query's rows as `shaped` does.
  std::string query_rows();
  // A SELECT of the query's rows with the table's columns, NULL where the query has none.
  [[nodiscard]] std::string shaped(const Relation& rows) const;
  // The same without the shaping.
  Relation stage_query();
  [[nodiscard]] Relation relation(const std::string& select) const;
  // Works the rows out once. From then on text compares by its bytes.
  void keep(const std::string& name, const std::string& select);
  // The condition that a row `t` has the key of a row `s` of these kept rows.
  std::string same_key(const std::string& kept, const std::vector<size_t>& key);
  // The condition that `s` and `t` differ in any of these columns.
  [[nodiscard]] std::string differs(const std::vector<size_t>& positions) const;
  // For the rows that the step starts from.
  TableEditor editor(const Filter& filter = {}) {
    return {session, prepared, start.value(), filter};
  }
  // Adds the rows to the table's. With a key, it throws if that repeats among them.
  Written add(const std::string& select, const Strings& key = {});

  const BuildJob& job;
  DuckDbSession session;
  std::optional<TableState> remembered;
  std::optional<TableState> start;  // The same rows, under the new columns.
  Fields earlier_columns;
  std::optional<Provenance> last;  // Of the step that left them.
  StepColumns wanted;
  PreparedTable prepared;
  WriteTarget target;
  MemoryRecord memory;        // For this step.
  bool retypes = false;       // A column has a type that its stored values must be cast to.
  bool repeats_last = false;  // No data has come since the last step, as after an edit.
};

// Each has a file of its own.
Written step_history(Stepper& step);
Written step_append(Stepper& step);
Written step_merge(Stepper& step);
Written step_by_time(Stepper& step);
Written step_by_rule(Stepper& step);
Written step_snapshot(Stepper& step);

}  // namespace reble
