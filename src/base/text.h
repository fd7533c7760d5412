#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reble {

using Strings = std::vector<std::string>;

// Case folding is ASCII only, as in DuckDB.
std::string lower(std::string_view text);
bool same_name(std::string_view a, std::string_view b);

std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
Strings split(std::string_view text, char separator);
// Splits on any of the separators, trims each item and drops the empty ones.
Strings split_list(std::string_view text, std::string_view separators = ",");
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
// Turns each character that is not an ASCII letter, digit, '_' or one of `keep` into '_'.
std::string underscored(std::string_view text, std::string_view keep = {});

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

// "1,234,567"
std::string with_commas(int64_t number);
// "1 row", "2 rows"
std::string counted(int64_t number, std::string_view noun);
// The 1-based line that holds a byte offset.
int line_at(std::string_view text, size_t offset);

template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += item;
    first = false;
  }
  return joined;
}

// Empty unless the whole text is one number that fits.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace reble
