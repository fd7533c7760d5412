#include "engine/duckdb/optimiser_faults.h"

#include <format>

#include "engine/duckdb/tokens.h"

namespace reble::duck {
namespace {

bool may_pick_rows_within(const std::vector<Token>& tokens) {
  for (const auto& [first, second] : std::views::pairwise(tokens)) {
    if ((first.depth > 0 &&
         (first.text == "limit" || first.text == "offset" || first.text == "fetch")) ||
        (first.text == "distinct" && second.text == "on"))
      return true;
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

void avoid_optimiser_faults(Connection& connection) {
  // In some plans avg would become sum / count, and so its last digit would depend on the plan.
  turn_off(connection, "aggregate_function_rewriter");
}

void avoid_optimiser_faults(Connection& connection, std::string_view query) {
  const std::string sql = lower(query);
  // Of a file that the query itself reads, min() and max() would be cut short; see scan_sql.
  if (sql.contains("parquet")) turn_off(connection, "statistics_propagation");
  const std::vector<Token> tokens = tokenise(sql);
  const auto has_word = [&](std::string_view word) {
    return std::ranges::contains(tokens, word, &Token::text);
  };
  const bool picks_rows = may_pick_rows_within(tokens);
  // A join's keys would filter the rows below a LIMIT or a DISTINCT ON, which would then pick
  // others.
  if (picks_rows) turn_off(connection, "join_filter_pushdown");
  // Two readings of the first rows of each group would be made one that lacks a column.
  if (picks_rows || has_word("row_number")) turn_off(connection, "common_subplan");
  // An ASOF LEFT JOIN would give no rows where its right side is known to have none.
  if (has_word("asof")) turn_off(connection, "empty_result_pullup");
}

}  // namespace reble::duck
