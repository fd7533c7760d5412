#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <string>
#include <string_view>

// What DuckDB takes for a space. Text that is copied from a web page or a chat has many kinds.
namespace reble::duck {

// In bytes. 0 unless the text starts with one.
inline size_t space_length(std::string_view text) {
  constexpr auto kOthers =
      std::to_array<std::string_view>({"\u00A0", "\u202F", "\u205F", "\u2060", "\u3000", "\uFEFF"});
  if (text.empty()) return 0;
  if (const auto byte = static_cast<unsigned char>(text[0]); byte < 0x80)
    return std::isspace(byte) != 0 ? 1 : 0;
  // From U+2000 to U+200F.
  if (text.size() > 2 && text.starts_with("\xE2\x80") && (text[2] & 0xF0) == 0x80) return 3;
  const auto* found = std::ranges::find_if(
      kOthers, [&](std::string_view space) { return text.starts_with(space); });
  return found == kOthers.end() ? 0 : found->size();
}

// Those beyond ASCII become one plain space for each byte, so that no offset changes.
inline std::string with_plain_spaces(std::string_view text) {
  std::string plain(text);
  for (size_t at = 0; at < text.size(); ++at) {
    if (const size_t length = space_length(text.substr(at)); length > 1)
      plain.replace(at, length, length, ' ');
  }
  return plain;
}

}  // namespace reble::duck
