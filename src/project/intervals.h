#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Time cut into hours, days, months or years. All times are milliseconds since 1970, in UTC.
namespace reble {

enum class TimeUnit : uint8_t { Hour, Day, Month, Year };

const char* name_of(TimeUnit unit);
// In any case, in the singular or the plural.
std::optional<TimeUnit> unit_named(std::string_view name);

// From the first time up to, and without, the second.
struct TimeRange {
  int64_t from_ms = 0;
  int64_t until_ms = 0;

  auto operator<=>(const TimeRange&) const = default;
};

using TimeRanges = std::vector<TimeRange>;

// The start of the interval that lies so many after the one that holds this time.
int64_t interval_start(TimeUnit unit, int64_t ms, int64_t further = 0);
// The whole intervals that the range touches.
TimeRange widened(TimeUnit unit, TimeRange range);
int64_t interval_count(TimeUnit unit, const TimeRanges& ranges);
// In order, none empty, and none touching another.
TimeRanges merged(TimeRanges ranges);

// All of "2026", "2026-03", "2026-03-05" or "2026-03-05 07:00". Throws Error for any other text.
TimeRange parse_period(std::string_view text);
// "FROM..TO", with both ends included, or one period. Without TO it never ends.
TimeRange parse_time_range(std::string_view text);

// "2026-03-05", with the time for hours.
std::string time_text(TimeUnit unit, int64_t ms);

}  // namespace reble
