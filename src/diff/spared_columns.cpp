#include "diff/spared_columns.h"

#include <format>
#include <ranges>

#include "base/ids.h"
#include "diff/long_values.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// A quarter of a usual row group, so that a stretch seldom lies in two.
constexpr int64_t kStretchRows = 30'720;
constexpr size_t kMostStretchesRead = 16;
constexpr int64_t kStretchesTried = 8;
constexpr int64_t kRowsTriedInStretch = 150;

}  // namespace

std::string placed_rows(DuckDbSession& session, const Scan& scan, int64_t first_place) {
  const std::string name = "__reble_placed_" + random_hex(12);
  session.bind({name},
               {with_metadata_columns(scan.state, {{kPositionFieldId, "pos"}}), scan.tasks, {}},
               name);
  Strings firsts;
  for (const ScanTask& task : scan.tasks)
    firsts.push_back(
        std::to_string(std::exchange(first_place, first_place + task.file.record_count)));
  return std::format("SELECT {0}, pos + {1} AS place FROM {2} AS t({0}, pos, file)",
                     sql::numbered("c", scan.state.schema().fields.size()),
                     firsts.size() == 1 ? firsts[0] : std::format("[{}][file + 1]", join(firsts)),
                     name);
}

SparedColumns::SparedColumns(DuckDbSession& session, const Fields& before, Scan after,
                             const std::set<std::string>& names, const Strings& key)
    : session_(session), scan_(std::move(after)), first_places_{0} {
  for (const ScanTask& task : scan_.tasks)
    first_places_.push_back(first_places_.back() + task.file.record_count);
  for (const auto& [position, column] : std::views::enumerate(scan_.state.schema().fields)) {
    if (!names.contains(column.name)) continue;
    if (!std::ranges::contains(key, column.name)) sources_[std::format("a{}", position)] = position;
    sources_[std::format("b{}", find_named(before, column.name) - before.data())] = position;
  }
}

std::vector<SparedColumns::Stretch> SparedColumns::stretches_of(const std::string& condition) {
  std::vector<Stretch> stretches;
  for (const Json& row : session_.rows(
           std::format("SELECT min(place), max(place), count(*) FROM delta WHERE {} GROUP BY place "
                       "// {} ORDER BY 1",
                       condition, kStretchRows)))
    stretches.push_back({row[0], row[1], row[2]});
  return stretches;
}

// Whole files go together. Within a file, DuckDB passes over the other row groups.
std::string SparedColumns::rows_in(const std::vector<Stretch>& stretches, const Strings& aliases) {
  const auto file_of = [&](int64_t place) -> size_t {
    return std::ranges::upper_bound(first_places_, place) - first_places_.begin() - 1;
  };
  Strings parts;
  for (auto [first, last, rows] : stretches) {
    while (first <= last) {
      const size_t file = file_of(first);
      const int64_t start = first_places_[file];
      const size_t end = std::max(file + 1, first == start ? file_of(last) : 0);
      const std::vector<size_t> files(std::from_range, std::views::iota(file, end));
      std::string& select = selects_[{file, end}];
      if (select.empty()) select = placed_rows(session_, part_of(scan_, files), start);
      parts.push_back(files.size() > 1 ? select
                                       : std::format("{} WHERE pos BETWEEN {} AND {}", select,
                                                     first - start, last - start));
      first = first_places_[end];
    }
  }
  Strings read{"place"};
  for (const std::string& alias : aliases) {
    if (has(alias)) read.push_back(std::format("c{} AS {}", sources_.at(alias), alias));
  }
  return std::format("(SELECT {} FROM ({}))", join(read), join(parts, " UNION ALL "));
}

std::string SparedColumns::fill(const std::string& condition, const Strings& aliases) {
  const std::vector<Stretch> stretches = stretches_of(condition);
  // Only the widest gaps are worth a scan of their own.
  std::vector<int64_t> gaps;
  for (const auto& [one, next] : stretches | std::views::pairwise)
    gaps.push_back(next.first - one.last);
  std::ranges::sort(gaps, std::greater());
  const int64_t bridged = std::max(
      2 * kStretchRows, gaps.size() < kMostStretchesRead ? 0 : gaps[kMostStretchesRead - 1]);
  std::vector<Stretch> runs;
  for (const Stretch& stretch : stretches) {
    if (runs.empty() || stretch.first - runs.back().last > bridged) runs.push_back(stretch);
    runs.back().last = stretch.last;
  }
  const Fields& fields = scan_.state.schema().fields;
  ValueCutter cutter;
  Strings kept{"d.*"};
  for (const std::string& alias : aliases) {
    if (has(alias)) kept.push_back(cutter.cut(alias, fields[sources_.at(alias)].type));
  }
  const std::string name = std::format("filled_{}", ++tables_);
  session_.keep(name,
                std::format("SELECT {}, {} AS has_cut_value FROM {} JOIN (SELECT *, rowid AS "
                            "delta_row FROM delta WHERE {}) AS d USING (place)",
                            join(kept), cutter.is_cut(), rows_in(runs, aliases), condition),
                kept.size());
  return name;
}

std::optional<SparedColumns::Glimpse> SparedColumns::glimpse(const std::string& condition,
                                                             const Strings& aliases,
                                                             const Strings& values) {
  const std::vector<Stretch> stretches = stretches_of(condition);
  if (std::ssize(stretches) <= kStretchesTried) return std::nullopt;
  int64_t rows = 0;
  for (const Stretch& stretch : stretches) rows += stretch.rows;
  // Those that hold the middle row of each eighth.
  const auto middles_within = [&](int64_t first_rows) {
    return ((first_rows * kStretchesTried) + (rows / 2)) / rows;
  };
  std::vector<Stretch> tried;
  std::set<int64_t> eighths_of_table;
  int64_t fewest_rows = INT64_MAX;
  for (int64_t passed = 0; const Stretch& stretch : stretches) {
    if (middles_within(passed + stretch.rows) > middles_within(passed)) {
      const int64_t first = stretch.first / kStretchRows * kStretchRows;
      tried.push_back({first, std::min(first + kStretchRows, first_places_.back()) - 1});
      eighths_of_table.insert((stretch.first + stretch.last) / 2 * kStretchesTried /
                              first_places_.back());
      fewest_rows = std::min(fewest_rows, stretch.rows);
    }
    passed += stretch.rows;
  }
  Glimpse found;
  std::map<int64_t, std::vector<Json>> by_stretch;
  for (Json& row : session_.rows(std::format(
           "SELECT {}, place // {}, d.place IS NULL FROM {} LEFT JOIN (SELECT place FROM delta "
           "WHERE {}) AS d USING (place) WHERE CAST(hash(place) >> 1 AS BIGINT) % if(d.place IS "
           "NULL, {}, {}) = 0",
           join(values), kStretchRows, rows_in(tried, aliases), condition,
           kStretchRows / kRowsTriedInStretch, (fewest_rows / kRowsTriedInStretch) + 1))) {
    std::vector<Json>& group = row.back() == true ? found.others : by_stretch[row[values.size()]];
    group.push_back(std::move(row));
  }
  found.differing.append_range(by_stretch | std::views::values);
  if (std::ssize(eighths_of_table) < kStretchesTried) found.others.clear();
  return found;
}

}  // namespace reble
