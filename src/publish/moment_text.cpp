#include <regex>

#include "publish/as_of.h"

namespace reble {
namespace {

constexpr size_t kLongestMoment = 64;
constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kHourMs = 60 * kMinuteMs;

int64_t number_in(const std::ssub_match& part) {
  return parse_number<int64_t>(part.str()).value_or(0);
}

std::optional<int64_t> time_ago(const std::string& text, int64_t now_ms) {
  static const std::regex pattern(
      R"((\d{1,6}(?:\.\d+)?|an?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)( ago)?)");
  std::smatch parts;
  if (!std::regex_match(text, parts, pattern)) return std::nullopt;
  const std::map<char, int64_t> units{{'s', 1000},
                                      {'m', kMinuteMs},
                                      {'h', kHourMs},
                                      {'d', kMillisPerDay},
                                      {'w', 7 * kMillisPerDay}};
  return now_ms - static_cast<int64_t>(parse_number<double>(parts.str(1)).value_or(1) *
                                       static_cast<double>(units.at(parts.str(2)[0])));
}

// What follows the day: the time since midnight in UTC.
std::optional<int64_t> time_of_day(const std::string& text) {
  static const std::regex pattern(
      R"((?:(?:t|,? |,? at )(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)? ?(am|pm)?)?)"
      R"( ?(?:z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?)");
  std::smatch parts;
  if (!std::regex_match(text, parts, pattern)) return std::nullopt;
  int64_t hour = number_in(parts[1]);
  if (hour > (parts[5].matched ? 12 : 23) || number_in(parts[2]) > 59 || number_in(parts[3]) > 59 ||
      number_in(parts[7]) > 14 || number_in(parts[8]) > 59 ||
      (parts[6].matched && !parts[1].matched))
    return std::nullopt;
  if (parts[5].matched) hour = (hour % 12) + (parts[5] == "pm" ? 12 : 0);
  const int64_t offset = (number_in(parts[7]) * kHourMs) + (number_in(parts[8]) * kMinuteMs);
  return (hour * kHourMs) + (number_in(parts[2]) * kMinuteMs) + (number_in(parts[3]) * 1000) +
         *parse_number<int64_t>((parts.str(4) + "000").substr(0, 3)) +
         (parts[6] == "-" ? offset : -offset);
}

}  // namespace

std::optional<int64_t> parse_moment(std::string_view text, int64_t now_ms) {
  using namespace std::chrono;
  const std::string words = lower(join(split_list(trim(text, "\"' \t\r\n"), " \t"), " "));
  if (words.size() > kLongestMoment) return std::nullopt;
  if (words == "now") return now_ms;
  if (const auto ago = time_ago(words, now_ms)) return ago;
  static const std::regex pattern(R"((?:(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(today|yesterday))(.*))");
  std::smatch parts;
  if (!std::regex_match(words, parts, pattern)) return std::nullopt;
  int64_t days = (now_ms / kMillisPerDay) - (parts[4] == "yesterday" ? 1 : 0);
  if (!parts[4].matched) {
    const year_month_day date{year(static_cast<int>(number_in(parts[1]))),
                              month(number_in(parts[2])), day(number_in(parts[3]))};
    if (!date.ok()) return std::nullopt;
    days = sys_days(date).time_since_epoch().count();
  }
  return time_of_day(parts.str(5)).transform([&](int64_t ms) {
    return (days * kMillisPerDay) + ms;
  });
}

}  // namespace reble
