#include "iceberg/bounds.h"

#include "base/unicode.h"

namespace reble {
namespace {

constexpr size_t kDefaultBoundLength = 16;

std::optional<std::string> next_text(std::string_view prefix) {
  std::u32string characters;
  while (!prefix.empty()) {
    const auto character = take_code_point(prefix);
    if (!character) return std::nullopt;
    characters += *character;
  }
  while (characters.ends_with(U'\U0010FFFF')) characters.pop_back();
  if (characters.empty()) return std::nullopt;
  characters.back() = characters.back() == 0xD7FF ? 0xE000 : characters.back() + 1;
  std::string text;
  for (const char32_t character : characters) append_utf8(text, character);
  return text;
}

std::optional<std::string> next_bytes(std::string prefix) {
  while (prefix.ends_with('\xFF')) prefix.pop_back();
  if (prefix.empty()) return std::nullopt;
  prefix.back() = static_cast<char>(static_cast<uint8_t>(prefix.back()) + 1);
  return prefix;
}

}  // namespace

MetricsMode metrics_mode(const Properties& properties, const std::string& column) {
  const Strings mode =
      split_list(lower(property(properties, "write.metadata.metrics.column." + column,
                                property(properties, "write.metadata.metrics.default"))),
                 "()");
  if (mode == Strings{"none"}) return {.counts = false};
  if (mode == Strings{"counts"}) return {};
  if (mode == Strings{"full"}) return {.bound_length = SIZE_MAX};
  return {.bound_length =
              parse_number<size_t>(mode.empty() ? "" : mode.back()).value_or(kDefaultBoundLength)};
}

void set_bounds(ColumnStats& stats, const Type& type, Value lowest, Value highest, size_t length) {
  if (is_null(lowest) || is_null(highest) || is_nan(lowest) || is_nan(highest)) return;
  // Iceberg sorts -0 below +0, while the engine that found these values takes them for equal.
  if (lowest == Value(0.0)) lowest = -0.0;
  if (highest == Value(0.0)) highest = 0.0;
  std::string low = to_bytes(type, lowest);
  const std::string high = to_bytes(type, highest);
  stats.upper = high;
  if (type.kind == Kind::String) {
    low.resize(utf8_prefix(low, length).size());
    if (const auto prefix = utf8_prefix(high, length); prefix != high)
      stats.upper = next_text(prefix);
  } else if (type.kind == Kind::Binary) {
    low.resize(std::min(low.size(), length));
    if (high.size() > length) stats.upper = next_bytes(high.substr(0, length));
  }
  stats.lower = low;
}

}  // namespace reble
