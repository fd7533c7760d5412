#include "base/unicode.h"

#include <array>
#include <bit>
#include <format>

#include "base/error.h"
#include "base/text.h"

namespace reble {
namespace {

constexpr bool is_surrogate(char32_t c) { return c >= 0xD800 && c <= 0xDFFF; }

std::string from_utf16(std::string_view bytes, bool little_endian) {
  if (bytes.size() % 2 != 0) throw Error("the UTF-16 text ends in the middle of a character");
  const auto unit = [&](size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? first | second << 8 : first << 8 | second;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t c = unit(at);
    if (c >= 0xD800 && c < 0xDC00 && at + 2 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      c = 0x10000 + ((c - 0xD800) << 10) + (unit(at) - 0xDC00);
    }
    append_utf8(text, c);
  }
  return text;
}

}  // namespace

std::optional<char32_t> take_code_point(std::string_view& text) {
  const std::string_view start = text;
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > start.size()) return std::nullopt;
  char32_t c = lead & (0x7FU >> length);
  for (const char next : start.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return std::nullopt;
    c = c << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 5> smallest{0, 0, 0x80, 0x800, 0x10000};
  if (c < smallest[length] || c > 0x10FFFF || is_surrogate(c)) return std::nullopt;
  text.remove_prefix(length - 1);
  return c;
}

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  const int trailing = 1 + (code_point >= 0x800 ? 1 : 0) + (code_point >= 0x10000 ? 1 : 0);
  text += static_cast<char>(0xFF80 >> trailing | code_point >> (6 * trailing));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | (code_point >> shift & 0x3F));
  }
}

std::string_view utf8_prefix(std::string_view text, size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_code_point(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string to_utf8(std::string_view bytes) {
  std::string text;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = from_utf16(bytes.substr(2), bytes.front() == '\xFF');
  } else {
    text = bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  for (std::string_view rest = text; !rest.empty();) {
    if (take_code_point(rest).value_or(0) == 0) {
      throw Error(
          std::format("line {} is not UTF-8 text", line_at(text, text.size() - rest.size() - 1)),
          "save the file as UTF-8");
    }
  }
  return text;
}

std::string decode_text(std::string_view bytes) {
  return replace_all(replace_all(to_utf8(bytes), "\r\n", "\n"), "\r", "\n");
}

}  // namespace reble
