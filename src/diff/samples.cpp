#include "diff/samples.h"

#include <format>
#include <map>

#include "diff/long_values.h"

namespace reble {
namespace {

// A sample of the usual thousand rows, or any fewer, is held to these.
constexpr int64_t kUsualSampleRows = 1000;
constexpr int64_t kMostSampleValues = 500'000;
constexpr int64_t kMostSampleBytes = 16 << 20;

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

}  // namespace

Sample take_sample(EngineSession& session, const SampleQuery& query, int64_t available,
                   std::optional<int64_t> limit) {
  if (available == 0) return {};
  const std::string in_order = std::format("FROM delta WHERE {}{}{}", query.filter,
                                           query.order.empty() ? "" : " ORDER BY ", query.order);
  Strings values = expressions_of(query.columns);
  if (!limit || !session.flavour().keeps_row_ids)
    return {session.rows(std::format("SELECT {} {}{}", join(values), in_order,
                                     limit ? std::format(" LIMIT {}", *limit) : ""))};

  const int64_t wanted = std::min(*limit, available);
  const int64_t thousands = (wanted + kUsualSampleRows - 1) / kUsualSampleRows;
  const int64_t rows =
      std::clamp<int64_t>(thousands * kMostSampleValues / std::ssize(values), 1, wanted);
  // The rows are chosen first: DuckDB's top-N would set aside 12,000 values for each column.
  std::map<int64_t, size_t> places;
  Strings ids;
  for (const Json& row : session.rows(std::format("SELECT rowid {} LIMIT {}", in_order, rows))) {
    places[row[0]] = ids.size();
    ids.push_back(dump_json(row[0]));
  }
  const std::string picked = std::format("delta WHERE rowid IN (SELECT unnest([{}]))", join(ids));
  const bool cuts_values =
      shorten_if_large(session, query.columns, picked, rows, thousands * kMostSampleBytes, values);
  Sample sample{std::vector<Json>(ids.size()), cuts_values || rows < wanted};
  for (Json& row : session.rows(std::format("SELECT {}, rowid FROM {}", join(values), picked))) {
    const size_t place = places.at(row.back());
    row.erase(row.size() - 1);
    sample.rows[place] = std::move(row);
  }
  return sample;
}

}  // namespace reble
