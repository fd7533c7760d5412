#include "increments/known_changes.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "increments/workbench.h"
#include "publish/provenance.h"

namespace reble {

KnownChanges::~KnownChanges() {
  try {
    for (const std::string& table : tables_)
      DuckDbSession(engine_, storage_).rows("DROP TABLE " + table);
  } catch (const std::exception&) {
    return;  // Only an interrupt gets here, and the engine closes next.
  }
}

std::string KnownChanges::keep(DuckDbSession& session, const std::string& select) {
  const std::string table = "memory.main." + Workbench::new_name();
  session.rows(std::format("CREATE TABLE {} AS {}", table, select));
  const std::scoped_lock lock(mutex_);
  return tables_.emplace_back(table);
}

KnownChanges::Step KnownChanges::step_between(const TableState& before, const TableState& now) {
  return {now.table->metadata.uuid, now.schema_id, rows_version(before), rows_version(now)};
}

void KnownChanges::remember(const TableState& before, const TableState& now, std::string kept) {
  const std::scoped_lock lock(mutex_);
  steps_[step_between(before, now)] = std::move(kept);
}

std::string KnownChanges::find(const TableState& before, const TableState& now,
                               const Fields& columns) {
  const std::scoped_lock lock(mutex_);
  const auto found = steps_.find(step_between(before, now));
  if (found == steps_.end()) return {};
  const Fields& all = now.schema().fields;
  std::string values;
  for (const Field& column : columns)
    values += std::format("c{}, ", find_id(all, column.id) - all.data());
  return std::format("SELECT {}w FROM {}", values, found->second);
}

std::optional<bool> KnownChanges::spares(const TableState& before, const TableState& now,
                                         const Fields& columns) {
  const std::string change = find(before, now, columns);
  if (change.empty()) return std::nullopt;
  // A constant comes first, since there may be no column to group by.
  TypedNames types{{}};
  for (const Field& column : columns) types.push_back({column.name, sql::type(column.type)});
  DuckDbSession session(engine_, storage_);
  Workbench bench(session, Workbench::Mode::Run);
  return !bench.has_rows(std::format("({}) HAVING sum(w) <> 0", change)) &&
         bench.keep_change(std::format("SELECT 0, * FROM ({})", change), types, true).empty();
}

}  // namespace reble
