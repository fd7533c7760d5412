#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reble {

// Removes one code point from the front. Empty, with one byte removed, where it is not UTF-8.
std::optional<char32_t> take_code_point(std::string_view& text);
void append_utf8(std::string& text, char32_t code_point);
// The first `count` code points.
std::string_view utf8_prefix(std::string_view text, size_t count);

// A text file as any editor saved it (BOM, UTF-16, CRLF or CR), as UTF-8 with LF line ends.
// Throws Error, naming the line, on bytes that are neither UTF-8 nor marked UTF-16.
std::string decode_text(std::string_view bytes);
// The same, with line ends left as they are.
std::string to_utf8(std::string_view bytes);

}  // namespace reble
