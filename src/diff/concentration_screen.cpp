#include "diff/concentration_screen.h"

#include <format>
#include <ranges>

namespace reble {
namespace {

// A finding has up to three values, in two thirds of the differing rows and at most a third of the
// others. These leave room for the sample's error.
constexpr size_t kValuesOfFinding = 3;
constexpr double kLeastShareInStretch = 1.0 / 3;
constexpr double kLargestShareElsewhere = 0.42;

using Values = std::vector<Json>;

Values column_of(const std::vector<Json>& rows, size_t column) {
  return {std::from_range,
          rows | std::views::transform([&](const Json& row) { return row[column]; })};
}

// The fewest values that make up that share. None if more than a finding can name are needed.
Values commonest(const Values& values, double share) {
  std::map<Json, int> counts;
  for (const Json& value : values) ++counts[value];
  std::multimap<int, Json, std::greater<>> by_count;
  for (const auto& [value, count] : counts) by_count.emplace(count, value);
  Values found;
  double missing = share * static_cast<double>(values.size());
  for (const auto& [count, value] : by_count | std::views::take(kValuesOfFinding)) {
    found.push_back(value);
    missing -= count;
    if (missing <= 0) return found;
  }
  return {};
}

bool is_common(const Values& others, const std::function<bool(const Json&)>& matches) {
  return static_cast<double>(std::ranges::count_if(others, matches)) >
         kLargestShareElsewhere * static_cast<double>(others.size());
}

bool labels_may_concentrate(const SparedColumns::Glimpse& glimpse, size_t column) {
  Values all;
  bool gathers = false;
  for (const std::vector<Json>& stretch : glimpse.differing) {
    const Values own = column_of(stretch, column);
    gathers = gathers || !commonest(own, kLeastShareInStretch).empty();
    all.append_range(own);
  }
  const Values leading = commonest(all, 0.5);
  return gathers && !is_common(column_of(glimpse.others, column), [&](const Json& value) {
           return std::ranges::contains(leading, value);
         });
}

// Any range of a finding takes in the middle three fifths of the differing rows.
bool days_may_concentrate(const SparedColumns::Glimpse& glimpse, size_t column) {
  Values all;
  for (const std::vector<Json>& stretch : glimpse.differing)
    all.append_range(column_of(stretch, column));
  std::erase(all, nullptr);
  std::ranges::sort(all, std::less());
  return all.empty() || !is_common(column_of(glimpse.others, column), [&](const Json& day) {
           return all[all.size() / 5] <= day && day <= all[all.size() * 4 / 5];
         });
}

}  // namespace

Strings promising_columns(SparedColumns& spared, const std::string& condition,
                          const Strings& labels, const Strings& days) {
  Strings promising;
  Strings tried;
  Strings values;
  for (const Strings* aliases : {&labels, &days}) {
    for (const std::string& alias : *aliases) {
      promising.push_back(alias);
      if (!spared.has(alias)) continue;
      tried.push_back(alias);
      values.push_back(aliases == &days ? std::format("CAST(CAST({} AS DATE) AS VARCHAR)", alias)
                                        : std::format("CAST(hash({}) >> 1 AS BIGINT)", alias));
    }
  }
  const auto glimpse = tried.empty() ? std::nullopt : spared.glimpse(condition, tried, values);
  if (!glimpse) return promising;
  for (const auto& [column, alias] : std::views::enumerate(tried)) {
    if (!(std::ranges::contains(days, alias) ? days_may_concentrate : labels_may_concentrate)(
            *glimpse, column))
      std::erase(promising, alias);
  }
  return promising;
}

}  // namespace reble
