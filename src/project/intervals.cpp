#include "project/intervals.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "iceberg/value.h"

namespace reble {
namespace {

constexpr std::array kUnitNames{"hour", "day", "month", "year"};
constexpr int64_t kMillisPerHour = 3'600'000;
constexpr int kLastYear = 9999;

int64_t millis_of(std::chrono::year_month_day date) {
  return std::chrono::sys_days(date).time_since_epoch().count() * kMillisPerDay;
}

// As Iceberg's transforms count them.
int64_t interval_number(TimeUnit unit, int64_t ms) {
  if (unit == TimeUnit::Hour) return floor_div(ms, kMillisPerHour);
  const int64_t days = floor_div(ms, kMillisPerDay);
  if (unit == TimeUnit::Day) return days;
  const CivilDate date = civil_date(days);
  return unit == TimeUnit::Year ? date.year - 1970 : ((date.year - 1970) * 12) + date.month - 1;
}

}  // namespace

const char* name_of(TimeUnit unit) { return kUnitNames.at(static_cast<size_t>(unit)); }

std::optional<TimeUnit> unit_named(std::string_view name) {
  for (size_t at = 0; at < kUnitNames.size(); ++at) {
    if (same_name(name, kUnitNames[at]) || same_name(name, std::string(kUnitNames[at]) + "s"))
      return static_cast<TimeUnit>(at);
  }
  return std::nullopt;
}

int64_t interval_start(TimeUnit unit, int64_t ms, int64_t further) {
  using namespace std::chrono;
  const int64_t number = interval_number(unit, ms) + further;
  if (unit == TimeUnit::Hour) return number * kMillisPerHour;
  if (unit == TimeUnit::Day) return number * kMillisPerDay;
  const int64_t count = unit == TimeUnit::Year ? number * 12 : number;
  return millis_of(year(1970) / January / 1 +
                   months(std::clamp<int64_t>(count, -1970 * 12, kLastYear * 12)));
}

TimeRange widened(TimeUnit unit, TimeRange range) {
  return {interval_start(unit, range.from_ms), interval_start(unit, range.until_ms - 1, 1)};
}

int64_t interval_count(TimeUnit unit, const TimeRanges& ranges) {
  int64_t count = 0;
  for (const auto& [from, until] : ranges)
    count += interval_number(unit, until) - interval_number(unit, from);
  return count;
}

TimeRanges merged(TimeRanges ranges) {
  std::ranges::sort(ranges);
  TimeRanges result;
  for (const TimeRange& range : ranges) {
    if (range.from_ms >= range.until_ms) continue;
    if (result.empty() || result.back().until_ms < range.from_ms) result.push_back(range);
    result.back().until_ms = std::max(result.back().until_ms, range.until_ms);
  }
  return result;
}

TimeRange parse_period(std::string_view text) {
  using namespace std::chrono;
  const Strings words = split_list(trim(text, "\"' \tZz"), "-/.: Tt");
  std::vector<unsigned> parts;
  for (const std::string& word : words) parts.push_back(parse_number<uint16_t>(word).value_or(99));
  const size_t given = parts.size();
  const std::array<unsigned, 6> usual{0, 1, 1, 0, 0, 0};
  while (parts.size() < usual.size()) parts.push_back(usual.at(parts.size()));
  const year_month_day date{year(static_cast<int>(parts[0])), month(std::min(parts[1], 99U)),
                            day(std::min(parts[2], 99U))};
  if (given == 0 || given > usual.size() || words[0].size() != 4 || parts[0] < 1000 || !date.ok() ||
      parts[3] > 23 || parts[4] > 59 || parts[5] > 59)
    throw Error(std::format("'{}' is not a date", trim(text)),
                "write the year first and the month as a number, as in 2026-03-05");
  const int64_t from = millis_of(date) + (parts[3] * kMillisPerHour);
  const std::array units{TimeUnit::Year, TimeUnit::Month, TimeUnit::Day, TimeUnit::Hour};
  return {from, interval_start(units.at(std::min(given, units.size()) - 1), from, 1)};
}

TimeRange parse_time_range(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return parse_period(text);
  const std::string_view last = trim(text.substr(dots + 2));
  const TimeRange range{parse_period(text.substr(0, dots)).from_ms,
                        parse_period(last.empty() ? std::to_string(kLastYear) : last).until_ms};
  if (range.from_ms >= range.until_ms)
    throw Error(std::format("the range {} ends before it starts", text), "write it as FROM..TO");
  return range;
}

std::string time_text(TimeUnit unit, int64_t ms) {
  const std::string time = iso_time(ms);
  return unit == TimeUnit::Hour ? replace_all(time.substr(0, 19), "T", " ") : time.substr(0, 10);
}

}  // namespace reble
