#include "diff/samples.h"

#include <format>
#include <map>

#include "diff/long_values.h"
#include "diff/sample_kinds.h"

namespace reble {
namespace {

// A sample of the usual thousand rows, or any fewer, is held to these.
constexpr int64_t kUsualSampleRows = 1000;
constexpr int64_t kMostSampleValues = 500'000;
constexpr int64_t kMostSampleBytes = 16 << 20;
// So many of the commonest kinds are weighed, and so many of those lead the sample.
constexpr int64_t kKindsWeighed = 1000;
constexpr int64_t kKindsShown = 50;

Strings expressions_of(const Fields& columns) {
  return columns | std::views::transform(&Field::name) | std::ranges::to<Strings>();
}

// Cuts the values if together they exceed the allowance, and says whether it did.
bool shorten_if_large(EngineSession& session, const Fields& columns, const std::string& picked,
                      int64_t rows, int64_t allowance, Strings& values) {
  std::vector<size_t> positions;
  Strings sizes;
  for (const auto& [position, column] : std::views::enumerate(columns)) {
    if (!may_be_long(column.type)) continue;
    positions.push_back(position);
    sizes.push_back(
        std::format("CAST(coalesce(sum({}), 0) AS BIGINT)", size_sql(column.name, column.type)));
  }
  if (positions.empty()) return false;
  const auto bytes = session.rows(std::format("SELECT {} FROM {}", join(sizes), picked))[0]
                         .get<std::vector<int64_t>>();
  if (std::ranges::fold_left(bytes, int64_t{0}, std::plus()) <= allowance) return false;
  const int64_t share = allowance / std::ssize(positions);
  for (const auto& [position, size] : std::views::zip(positions, bytes)) {
    if (size > share)
      values[position] = shortened_sql(values[position], columns[position].type,
                                       std::min(share / rows, kShortenedValueSize));
  }
  return true;
}

// Engines differ on where NULL goes.
std::string order_by(const Strings& order) {
  return order.empty() ? "" : std::format(" ORDER BY {} NULLS LAST", join(order, " NULLS LAST, "));
}

// The kinds that are to lead the sample, in that order. None if all rows are of one kind.
Strings leading_kinds(EngineSession& session, const SampleQuery& query, int64_t limit) {
  if (query.kind.empty() || query.order.empty()) return {};
  Strings kinds;
  for (const Json& row : session.rows(
           std::format("SELECT kind FROM (SELECT {} AS kind FROM delta WHERE {}) GROUP BY kind "
                       "ORDER BY count(*) DESC, kind LIMIT {}",
                       query.kind, query.filter, kKindsWeighed)))
    kinds.push_back(row[0]);
  if (kinds.size() < 2) return {};
  Strings leading;
  for (const size_t position : most_telling_kinds(kinds, std::min(limit, kKindsShown)))
    leading.push_back(kinds[position]);
  return leading;
}

// The ids of the first row of each leading kind, and then of the first rows of all. Some repeat.
std::vector<int64_t> ids_in_order(EngineSession& session, const SampleQuery& query, int64_t limit) {
  const Strings kinds = leading_kinds(session, query, limit);
  std::vector<int64_t> ids;
  std::map<std::string, int64_t> first_of_kind;
  for (const Json& row : session.rows(std::format("SELECT rowid, {} FROM delta WHERE {}{} LIMIT {}",
                                                  kinds.empty() ? "''" : query.kind, query.filter,
                                                  order_by(query.order), limit))) {
    ids.push_back(row[0]);
    first_of_kind.try_emplace(row[1], row[0]);
  }
  // Searching costs much for each row, so it is kept to the kinds that those rows lack.
  Strings missing = kinds;
  std::erase_if(missing, [&](const std::string& kind) { return first_of_kind.contains(kind); });
  if (!missing.empty()) {
    for (const Json& row : session.rows(std::format("SELECT {0}, arg_min(rowid, row({1})) FROM "
                                                    "delta WHERE {2} AND {0} IN ('{3}') GROUP BY 1",
                                                    query.kind, join(query.order), query.filter,
                                                    join(missing, "', '"))))
      first_of_kind.try_emplace(row[0], row[1]);
  }
  for (const std::string& kind : kinds | std::views::reverse)
    ids.insert(ids.begin(), first_of_kind.at(kind));
  return ids;
}

// For an engine whose rows have no ids.
std::vector<Json> sample_by_ranking(EngineSession& session, const SampleQuery& query,
                                    int64_t limit) {
  Strings order = query.order;
  std::string source = "delta WHERE " + query.filter;
  if (const Strings kinds = leading_kinds(session, query, limit); !kinds.empty()) {
    std::string places;
    for (const auto& [place, kind] : std::views::enumerate(kinds))
      places += std::format(" WHEN '{}' THEN {}", kind, place);
    source = std::format(
        "(SELECT *, CASE WHEN row_number() OVER (PARTITION BY {0}{1}) = 1 THEN CASE {0}{2} END END "
        "AS place FROM {3})",
        query.kind, order_by(order), places, source);
    order.insert(order.begin(), "place");
  }
  return session.rows(std::format("SELECT {} FROM {}{} LIMIT {}",
                                  join(expressions_of(query.columns)), source, order_by(order),
                                  limit));
}

}  // namespace

Sample take_sample(EngineSession& session, const SampleQuery& query, int64_t available,
                   std::optional<int64_t> limit) {
  if (available == 0) return {};
  Strings values = expressions_of(query.columns);
  if (!limit)
    return {session.rows(std::format("SELECT {} FROM delta WHERE {}{}", join(values), query.filter,
                                     order_by(query.order)))};
  if (!session.flavour().keeps_row_ids) return {sample_by_ranking(session, query, *limit)};

  const int64_t wanted = std::min(*limit, available);
  const int64_t thousands = (wanted + kUsualSampleRows - 1) / kUsualSampleRows;
  const int64_t rows =
      std::clamp<int64_t>(thousands * kMostSampleValues / std::ssize(values), 1, wanted);
  // The rows are chosen first: DuckDB's top-N would set aside 12,000 values for each column.
  std::map<int64_t, size_t> places;
  Strings ids;
  for (const int64_t id : ids_in_order(session, query, rows)) {
    if (std::ssize(ids) < rows && places.try_emplace(id, ids.size()).second)
      ids.push_back(std::to_string(id));
  }
  const std::string is_picked = std::format("rowid IN (SELECT unnest([{}]))", join(ids));
  const bool is_filled = query.spared != nullptr;
  const std::string picked =
      is_filled ? query.spared->fill(is_picked, values) : "delta WHERE " + is_picked;
  const bool cuts_values =
      shorten_if_large(session, query.columns, picked, rows, thousands * kMostSampleBytes,
                       values) ||
      (is_filled && session.rows("SELECT bool_or(has_cut_value) FROM " + picked)[0][0] == true);
  Sample sample{std::vector<Json>(ids.size()), cuts_values || rows < wanted};
  for (Json& row : session.rows(std::format("SELECT {}, {} FROM {}", join(values),
                                            is_filled ? "delta_row" : "rowid", picked))) {
    const size_t place = places.at(row.back());
    row.erase(row.size() - 1);
    sample.rows[place] = std::move(row);
  }
  return sample;
}

}  // namespace reble
