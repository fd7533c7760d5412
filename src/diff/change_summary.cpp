#include "diff/change_summary.h"

#include <format>

#include "base/printable.h"
#include "diff/concentrations.h"
#include "diff/float_difference.h"
#include "diff/shared_column.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

constexpr size_t kMostTotals = 32;

bool can_be_added_up(const Field& column) {
  const std::string name = "_" + lower(column.name);
  return is_numeric_type(column.type) && !name.ends_with("_id") && !name.ends_with("_key");
}

std::string sum_sql(const SqlFlavour& flavour, const std::string& column, const Type& type) {
  return type.floating() ? fill(flavour.rounded_sum, column) : std::format("sum({})", column);
}

bool is_overflow(const Error& error) {
  if (const auto* sql_error = dynamic_cast<const duck::SqlError*>(&error))
    return sql_error->kind() == "Out of Range" || sql_error->kind() == "Conversion";
  return std::string_view(error.what()).contains("ARITHMETIC_OVERFLOW");
}

// The SQL of one column's totals.
struct Sums {
  std::string column;
  std::string before;
  std::string after;
  // Where the old total is the new one less the differences: the column on each side.
  std::optional<std::pair<std::string, std::string>> exact;
};

std::vector<Sums> sums_to_take(const SqlFlavour& flavour, const Fields& before, const Fields& after,
                               const TableDiff& diff) {
  std::vector<Sums> sums;
  for (const auto& [position, column] : std::views::enumerate(after)) {
    const Field* old = find_named(before, column.name);
    const bool may_differ = old == nullptr || diff.added + diff.removed > 0 ||
                            diff.columns_changed.contains(column.name);
    if (!may_differ || !can_be_added_up(column) || sums.size() == kMostTotals ||
        std::ranges::contains(diff.key, column.name) ||
        std::ranges::contains(diff.ignored, column.name))
      continue;
    sums.emplace_back(column.name,
                      old != nullptr && can_be_added_up(*old)
                          ? sum_sql(flavour, std::format("b{}", old - before.data()), old->type)
                          : "max(CAST(NULL AS INTEGER))",
                      sum_sql(flavour, std::format("a{}", position), column.type));
    // Spark's sum of such sums has fewer digits after the point.
    if (old != nullptr && old->type == column.type && !column.type.floating() &&
        !column.type.is_wide_decimal() && diff.engine == EngineKind::DuckDb)
      sums.back().exact = {std::format("b{}", old - before.data()), std::format("a{}", position)};
  }
  return sums;
}

Json without_noise(const Json& before, const Json& after, const Json& difference) {
  // Such as a NaN on both sides.
  if (before == after && difference == "NaN") return 0;
  if (!difference.is_number_float()) return difference;
  const auto number = [](const Json& total) {
    return parse_number<double>(shown(total)).value_or(0);
  };
  return number(std::string(trim(float_difference(number(before), number(after)), "+")));
}

// For each column: its total before, its total after, and their difference.
std::string totals_sql(const std::string& old_table, const std::string& new_table,
                       std::span<const Sums> sums) {
  std::map<std::string, Strings> aggregates;  // By table.
  Strings results;
  for (const auto& [at, one] : std::views::enumerate(sums)) {
    aggregates[new_table].push_back(std::format("{} AS n{}", one.after, at));
    std::string before = std::format("o{}", at);
    if (one.exact) {
      const auto& [old, now] = *one.exact;
      aggregates[new_table].push_back(std::format("count({}) AS values{}", now, at));
      aggregates["delta"].push_back(
          std::format("coalesce(sum({0}), 0) - coalesce(sum({1}), 0) AS lost{2}, "
                      "count({0}) - count({1}) AS gone{2}",
                      old, now, at));
      before =
          std::format("CASE WHEN values{0} + gone{0} > 0 THEN coalesce(n{0}, 0) + lost{0} END", at);
    } else {
      aggregates[old_table].push_back(std::format("{} AS {}", one.before, before));
    }
    results.push_back(std::format("{0}, n{1}, n{1} - {0}", before, at));
  }
  Strings sources;
  for (const auto& [table, values] : aggregates)
    sources.push_back(
        std::format("(SELECT {} FROM {}) AS s{}", join(values), table, sources.size()));
  return std::format("SELECT {} FROM {}", join(results), join(sources));
}

Json totals_of(EngineSession& session, const std::string& old_table, const std::string& new_table,
               std::span<const Sums> sums) {
  Json totals = Json::array();
  if (sums.empty()) return totals;
  try {
    const Json found = session.rows(totals_sql(old_table, new_table, sums))[0];
    for (size_t at = 0; at < found.size(); at += 3)
      totals.push_back({{"column", sums[at / 3].column},
                        {"before", found[at]},
                        {"after", found[at + 1]},
                        {"difference", without_noise(found[at], found[at + 1], found[at + 2])}});
  } catch (const Error& error) {
    // A sum of over 38 digits is no reason to withhold the diff, or the other totals.
    if (!is_overflow(error)) throw;
    for (size_t at = 0; sums.size() > 1 && at < sums.size(); ++at) {
      for (Json& total : totals_of(session, old_table, new_table, sums.subspan(at, 1)))
        totals.push_back(std::move(total));
    }
  }
  return totals;
}

// A key's values tell nothing that the samples do not, unless it has several columns.
std::vector<size_t> telling_columns(const Fields& fields, const TableDiff& diff) {
  std::vector<size_t> columns;
  for (const auto& [position, column] : std::views::enumerate(fields)) {
    const bool is_sole_key = diff.key == Strings{column.name} && column.type.kind != Kind::Date;
    if (!is_sole_key && !std::ranges::contains(diff.ignored, column.name))
      columns.push_back(position);
  }
  return columns;
}

}  // namespace

void summarise_change(EngineSession& session, const TableState& before, const TableState& after,
                      const std::string& counted_rows, TableDiff& diff, SparedColumns* spared) {
  diff.concentrations = diff.totals = Json::array();
  if (!before.table || (diff.differing_rows() == 0 && diff.schema.added.empty())) return;
  const Fields& old_columns = before.schema().fields;
  const Fields& new_columns = after.schema().fields;
  session.bind_table({"whole_before"}, before, {});
  session.bind_table({"whole_after"}, after, {});
  const std::string old_table =
      std::format("whole_before AS t({})", sql::numbered("b", old_columns.size()));
  const std::string new_table =
      std::format("whole_after AS t({})", sql::numbered("a", new_columns.size()));
  const RowsOfKind changed{"changed", "in_old AND in_new AND " + counted_rows,
                           'a',       diff.changed,
                           new_table, diff.rows_after,
                           spared};
  const RowsOfKind added{"added", "in_old IS NULL", 'a', diff.added, new_table, diff.rows_after};
  const RowsOfKind removed{"removed",    "in_new IS NULL", 'b',
                           diff.removed, old_table,        diff.rows_before()};
  for (const RowsOfKind* rows : {&changed, &added, &removed}) {
    const Fields& fields = rows == &removed ? old_columns : new_columns;
    for (Json& found : find_concentrations(session, *rows, fields, telling_columns(fields, diff)))
      diff.concentrations.push_back(std::move(found));
  }
  diff.totals = totals_of(session, old_table, new_table,
                          sums_to_take(session.flavour(), old_columns, new_columns, diff));
}

}  // namespace reble
