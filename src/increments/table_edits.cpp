#include "increments/table_edits.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "query/print.h"
#include "query/trees.h"

namespace reble::syntax {
namespace {

constexpr size_t kMostTriedColumns = 8;
constexpr int kTriedRows = 2000;

}  // namespace

TableEdits::TableEdits(Versions& versions, const StoredTable& table)
    : versions_(versions),
      table_(table),
      columns_(columns_of(versions.bench.session, table.columns).value()),
      all_(sql::numbered("c", table.columns.size())) {}

std::string TableEdits::conformed(const std::string& from, const std::string& weight) const {
  Strings values;
  for (const auto& [column, source] : std::views::zip(table_.columns, table_.sources))
    values.push_back(std::format("{} AS c{}", sql::cast(std::format("q.c{}", source), column.type),
                                 values.size()));
  return std::format("SELECT {}, {} AS w FROM {} AS q({})", join(values), weight, from, all_);
}

std::string TableEdits::stored_rows(const std::optional<std::vector<Keys>>& keys, size_t width) {
  Filter filter;
  if (keys) {
    filter.op = Filter::Op::Any;
    for (const Keys& own : *keys) filter.parts.push_back(versions_.filter_for(own, columns_));
  }
  const InputRows::View view = table_.bind(filter, versions_.bench.has_budget());
  versions_.bench.spend(view.values * static_cast<double>(width) /
                        static_cast<double>(columns_.size()));
  if (!keys) return "FROM " + view.name;
  return to_sql(
      versions_.matching(*keys, columns_, [&](const Keys&) { return table_named(view.name); }));
}

// Each row whose number is to change, with that change and the places where the table has it.
std::string TableEdits::compared_with_stored(const std::string& wanted, int stored_weight,
                                             const std::optional<std::vector<Keys>>& keys) {
  return versions_.bench.keep(
      std::format(
          "SELECT {0}, CAST(sum(w) AS BIGINT) AS w, list([file, pos]) FILTER (pos IS NOT "
          "NULL) AS places FROM (SELECT {0}, {1} AS w, file, pos FROM ({2}) UNION ALL SELECT "
          "*, NULL, NULL FROM ({3})) AS t GROUP BY {4} HAVING sum(t.w) <> 0",
          all_, stored_weight, stored_rows(keys, columns_.size()), wanted,
          exact_grouping(columns_)),
      columns_.size());
}

RowEdits TableEdits::edits_of(const std::string& losses, const std::string& gains) const {
  RowEdits edits{
      .added = std::format("SELECT {0} FROM (SELECT {0}, unnest(range(w)) FROM ({1}) WHERE w > 0)",
                           all_, gains)};
  if (losses.empty()) return edits;
  edits.lost = std::format("SELECT {}, w FROM {} WHERE w < 0", all_, losses);
  edits.doomed = std::format(
      "SELECT place[1] AS file, place[2] AS pos FROM (SELECT unnest(list_slice(places, 1, -w)) AS "
      "place FROM {} WHERE w < 0)",
      losses);
  return edits;
}

// The first column that has another value in each of some of the rows. Failing that, the first that
// has in most: the lines of an order often go together.
std::optional<size_t> TableEdits::telling_column(const std::string& rows) const {
  Strings counts{"count(*)"};
  // Each count(DISTINCT) would set up a hash table for millions of rows.
  for (const auto& [position, column] :
       std::views::enumerate(columns_ | std::views::take(kMostTriedColumns)))
    counts.push_back(has_useful_order(column.type)
                         ? std::format("coalesce(list_unique(list(c{})), 0)", position)
                         : "0");
  const auto found =
      versions_.bench.session
          .rows(std::format("SELECT {} FROM (FROM {} LIMIT {})", join(counts), rows, kTriedRows))[0]
          .get<std::vector<int64_t>>();
  for (const int64_t least : {found[0], (found[0] / 2) + 1}) {
    for (size_t column = 0; column + 1 < found.size(); ++column) {
      if (found[column + 1] >= least) return column;
    }
  }
  return std::nullopt;
}

// The table has every lost row. So if it has no more rows than are lost with each of their values
// in one column, those are the rows, and its other columns need not be read.
std::optional<std::string> TableEdits::places_by_one_column(const std::string& lost) {
  Workbench& bench = versions_.bench;
  const auto column = columns_.size() > 2 ? telling_column(lost) : std::nullopt;
  if (!column) return std::nullopt;
  const int64_t wanted = bench.session.rows("SELECT CAST(-sum(w) AS BIGINT) FROM " + lost)[0][0];
  const std::string places = bench.keep(
      std::format("SELECT c{}, file, pos FROM ({}) LIMIT {}", *column,
                  stored_rows(std::vector{Keys{lost, {{*column, *column}}}}, 1), wanted + 1),
      1);
  if (bench.has_rows(std::format("(SELECT c0, 1 AS w FROM {} UNION ALL SELECT c{}, w FROM {}) "
                                 "GROUP BY c0 HAVING sum(w) <> 0",
                                 places, *column, lost)))
    return std::nullopt;
  return "SELECT file, pos FROM " + places;
}

RowEdits TableEdits::apply(const SignedRows& change) {
  const std::string wanted = conformed(change.table, "w");
  if (!change.has_losses) return edits_of("", wanted);
  const Keys lost = keys_of_all_columns(
      versions_.bench.keep(std::format("FROM ({}) WHERE w < 0", wanted), columns_.size()),
      columns_.size());
  if (const auto places = places_by_one_column(lost.table)) {
    RowEdits edits = edits_of(lost.table, wanted);
    edits.doomed = *places;
    return edits;
  }
  const std::string losses = compared_with_stored(
      std::format("SELECT {}, w FROM {}", all_, lost.table), 0, std::vector{lost});
  if (versions_.bench.has_rows(losses + " WHERE coalesce(len(places), 0) < -w"))
    throw RowsMissing();
  return edits_of(losses, wanted);
}

RowEdits TableEdits::replace(const std::string& select, std::optional<std::vector<Keys>> keys) {
  for (Keys& own : keys ? std::span(*keys) : std::span<Keys>()) {
    for (Keys::Match& match : own.matches)
      match.value = std::ranges::find(table_.sources, match.value) - table_.sources.begin();
  }
  const std::string differing =
      compared_with_stored(conformed(std::format("({})", select), "1"), -1, keys);
  return edits_of(differing, "FROM " + differing);
}

}  // namespace reble::syntax
