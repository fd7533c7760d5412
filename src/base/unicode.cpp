#include "base/unicode.h"

#include <simdutf.h>

#include <array>
#include <bit>
#include <cstring>
#include <format>

#include "base/error.h"
#include "base/text.h"

namespace reble {
namespace {

// What precedes the fault gives its line.
Error not_text_after(std::string_view text) {
  return Error(std::format("line {} is not UTF-8 text", line_at(text, text.size())),
               "save the file as UTF-8");
}

std::string from_utf16(std::string_view bytes, bool little_endian) {
  if (bytes.size() % 2 != 0) throw Error("the UTF-16 text ends in the middle of a character");
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), bytes.size());
  if (!little_endian) simdutf::change_endianness_utf16(units.data(), units.size(), units.data());
  const size_t valid = simdutf::validate_utf16le_with_errors(units.data(), units.size()).count;
  std::string text(simdutf::utf8_length_from_utf16le(units.data(), valid), 0);
  text.resize(simdutf::convert_valid_utf16le_to_utf8(units.data(), valid, text.data()));
  if (valid < units.size()) throw not_text_after(text);
  return text;
}

}  // namespace

std::optional<char32_t> take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::string_view bytes = text.substr(0, std::clamp(std::countl_one(lead), 1, 4));
  std::array<char32_t, 4> decoded{lead};
  const bool is_valid = lead < 0x80 || simdutf::convert_utf8_to_utf32(bytes.data(), bytes.size(),
                                                                      decoded.data()) == 1;
  text.remove_prefix(is_valid ? bytes.size() : 1);
  return is_valid ? std::optional(decoded[0]) : std::nullopt;
}

void append_utf8(std::string& text, char32_t code_point) {
  std::array<char, 4> bytes{};
  text.append(bytes.data(), simdutf::convert_utf32_to_utf8(&code_point, 1, bytes.data()));
}

std::string_view utf8_prefix(std::string_view text, size_t count) {
  std::string_view rest = text;
  for (; count > 0 && !rest.empty(); --count) take_code_point(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string to_utf8(std::string_view bytes) {
  std::string text = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")
                         ? from_utf16(bytes.substr(2), bytes.front() == '\xFF')
                         : std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  // UTF-16 without its mark, and UTF-32, would pass for UTF-8 with many NULs.
  const size_t valid =
      std::min(simdutf::validate_utf8_with_errors(text.data(), text.size()).count, text.find('\0'));
  if (valid < text.size()) throw not_text_after(std::string_view(text).substr(0, valid));
  return text;
}

std::string decode_text(std::string_view bytes) {
  return replace_all(replace_all(to_utf8(bytes), "\r\n", "\n"), "\r", "\n");
}

}  // namespace reble
