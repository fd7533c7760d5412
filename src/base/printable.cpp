#include "base/printable.h"

#include <simdutf.h>

#include <format>

#include "base/text.h"
#include "base/unicode.h"

namespace reble {
namespace {

bool is_control(char32_t c) {
  const bool reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || reorders;
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  std::string safe;
  while (!text.empty()) {
    const char32_t c = take_code_point(text).value_or(U'\uFFFD');
    if (!is_control(c) || (c < 0x20 && keep.contains(static_cast<char>(c)))) {
      append_utf8(safe, c);
    } else if (c == '\n' || c == '\t') {
      safe += c == '\n' ? "\\n" : "\\t";
    } else {
      safe += std::format("\\u{:04x}", static_cast<uint32_t>(c));
    }
  }
  return safe;
}

bool is_utf8(std::string_view text) { return simdutf::validate_utf8(text.data(), text.size()); }

std::string shown(const Json& value) {
  if (value.is_null()) return "NULL";
  return printable(value.is_string() ? value.get<std::string>() : dump_json(value));
}

std::string shown_list(const Json& values) {
  Strings items;
  for (const Json& value : values) items.push_back(shown(value));
  return items.empty() ? "none" : join(items);
}

std::string shortened(std::string_view text, size_t length) {
  return utf8_prefix(text, length) == text ? std::string(text)
                                           : std::format("{}…", utf8_prefix(text, length - 1));
}

}  // namespace reble
