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
constexpr double kLeastShareInStretch = 1.0 / 3;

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
                             const std::set<std::string>& names)
    : session_(session), scan_(std::move(after)), first_places_{0} {
  for (const ScanTask& task : scan_.tasks)
    first_places_.push_back(first_places_.back() + task.file.record_count);
  for (const auto& [position, column] : std::views::enumerate(scan_.state.schema().fields)) {
    if (!names.contains(column.name)) continue;
    sources_[std::format("a{}", position)] = position;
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
Strings SparedColumns::selects_of(Stretch stretch) {
  const auto file_of = [&](int64_t place) -> size_t {
    return std::ranges::upper_bound(first_places_, place) - first_places_.begin() - 1;
  };
  Strings selects;
  while (stretch.first <= stretch.last) {
    const size_t file = file_of(stretch.first);
    const int64_t start = first_places_[file];
    const size_t end = std::max(file + 1, stretch.first == start ? file_of(stretch.last) : 0);
    const std::vector<size_t> files(std::from_range, std::views::iota(file, end));
    selects.push_back(placed_rows(session_, part_of(scan_, files), start));
    if (files.size() == 1)
      selects.back() +=
          std::format(" WHERE pos BETWEEN {} AND {}", stretch.first - start, stretch.last - start);
    stretch.first = first_places_[end];
  }
  return selects;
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
  Strings selects;
  for (const auto run :
       stretches | std::views::chunk_by([&](const Stretch& one, const Stretch& next) {
         return next.first - one.last <= bridged;
       }))
    selects.append_range(selects_of({run.front().first, run.back().last}));

  const Fields& fields = scan_.state.schema().fields;
  ValueCutter cutter;
  Strings read{"place"};
  Strings kept{"d.*"};
  for (const std::string& alias : aliases) {
    if (!has(alias)) continue;
    read.push_back(std::format("c{} AS {}", sources_.at(alias), alias));
    kept.push_back(cutter.cut(alias, fields[sources_.at(alias)].type));
  }
  const std::string name = std::format("filled_{}", ++tables_);
  session_.keep(
      name,
      std::format("SELECT {}, {} AS has_cut_value FROM (SELECT {} FROM ({})) JOIN "
                  "(SELECT *, rowid AS delta_row FROM delta WHERE {}) AS d USING (place)",
                  join(kept), cutter.is_cut(), join(read), join(selects, " UNION ALL "), condition),
      kept.size());
  return name;
}

Strings SparedColumns::without_varied(const std::string& condition, Strings aliases,
                                      size_t values) {
  const Strings spared(std::from_range,
                       aliases | std::views::filter(std::bind_front(&SparedColumns::has, this)));
  const std::vector<Stretch> stretches = stretches_of(condition);
  if (spared.empty() || std::ssize(stretches) <= kStretchesTried) return aliases;
  int64_t rows = 0;
  for (const Stretch& stretch : stretches) rows += stretch.rows;
  // Those that hold the middle row of each eighth.
  const auto middles_within = [&](int64_t first_rows) {
    return ((first_rows * kStretchesTried) + (rows / 2)) / rows;
  };
  Strings tried;
  for (int64_t passed = 0; const Stretch& stretch : stretches) {
    if (middles_within(passed + stretch.rows) > middles_within(passed))
      tried.push_back(std::to_string(stretch.first / kStretchRows));
    passed += stretch.rows;
  }
  Strings shares;
  for (const std::string& alias : spared)
    shares.push_back(std::format(
        "count(*) - count({0}) + coalesce(list_sum(list_reverse_sort(map_values(histogram({0})))"
        "[:{1}]), 0) >= count(*) * {2} AS {0}",
        alias, values, kLeastShareInStretch));
  const std::string table =
      fill(std::format("{} AND place // {} IN ({})", condition, kStretchRows, join(tried)), spared);
  const Json may_concentrate = session_.rows(
      std::format("SELECT bool_or(COLUMNS(*)) FROM (SELECT {} FROM {} GROUP BY place // {})",
                  join(shares), table, kStretchRows))[0];
  for (const auto& [position, alias] : std::views::enumerate(spared)) {
    if (may_concentrate[position] == false) std::erase(aliases, alias);
  }
  return aliases;
}

}  // namespace reble
