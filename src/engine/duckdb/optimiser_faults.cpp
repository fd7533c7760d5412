#include "engine/duckdb/optimiser_faults.h"

#include <format>

namespace reble::duck {
namespace {

// Words in comments and strings count too, which costs only speed.
bool may_pick_rows_within(std::string_view sql) {
  const std::string_view bracketed = sql.substr(0, sql.rfind(')') + 1);
  if (bracketed.contains("limit") || bracketed.contains("offset") || bracketed.contains("fetch"))
    return true;
  constexpr std::string_view kDistinct = "distinct";
  for (size_t at = 0; (at = sql.find(kDistinct, at)) != std::string_view::npos;) {
    at += kDistinct.size();
    const std::string_view rest =
        sql.substr(std::min(sql.find_first_not_of(" \t\r\n", at), sql.size()));
    if (rest.starts_with("on") || rest.starts_with("--") || rest.starts_with("/*")) return true;
  }
  return false;
}

void turn_off(Connection& connection, std::string_view optimiser) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::string off = connection.rows("SELECT current_setting('disabled_optimizers')")[0][0];
  if (!off.contains(optimiser))
    connection.rows(std::format("SET GLOBAL disabled_optimizers = '{},{}'", off, optimiser));
}

}  // namespace

void avoid_optimiser_faults(Connection& connection, std::string_view query) {
  const std::string sql = lower(query);
  // Of a file that the query itself reads, min() and max() would be cut short; see scan_sql.
  if (sql.contains("parquet")) turn_off(connection, "statistics_propagation");
  // A join's keys would filter the rows below a LIMIT or a DISTINCT ON, which would then pick
  // others.
  if (may_pick_rows_within(sql)) turn_off(connection, "join_filter_pushdown");
  // An ASOF LEFT JOIN would give no rows where its right side is known to have none.
  if (sql.contains("asof")) turn_off(connection, "empty_result_pullup");
}

}  // namespace reble::duck
