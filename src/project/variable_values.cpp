#include "project/variable_values.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

constexpr size_t kMostExactDigits = 38;

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

bool is_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
    if (fraction.empty()) return false;
  }
  if ((whole.empty() && fraction.empty()) || (whole.size() > 1 && whole[0] == '0') ||
      whole.size() + fraction.size() > kMostExactDigits)
    return false;
  if (text.empty()) return true;
  if (text.size() < 2 || (text[0] != 'e' && text[0] != 'E')) return false;
  const bool has_sign = text[1] == '+' || text[1] == '-';
  text.remove_prefix(has_sign ? 2 : 1);
  return (has_sign || !fraction.empty()) && !take_digits(text).empty() && text.empty();
}

std::string unquoted_sql(const std::string& text) {
  if (same_name(text, "true") || same_name(text, "false")) return lower(text);
  return is_plain_number(text) ? text : sql::text(text);
}

std::string variable_sql(const YamlDocument& document, const std::string& path, const Json& node) {
  if (node.is_null()) return "NULL";
  if (node.is_string()) {
    const std::string text = node;
    return document.quoted.contains(path) ? sql::text(text) : unquoted_sql(text);
  }
  Strings items;
  for (const auto& [key, item] : node.items()) {
    items.push_back((node.is_object() ? sql::text(key) + ": " : "") +
                    variable_sql(document, std::format("{}/{}", path, key), item));
  }
  if (node.is_array()) return std::format("[{}]", join(items));
  return items.empty() ? "NULL" : std::format("{{{}}}", join(items));
}

}  // namespace reble
