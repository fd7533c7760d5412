#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace reble {

using Json = nlohmann::ordered_json;

// Throws Error on bad syntax, and on nesting deep enough to endanger recursive readers.
Json parse_json(std::string_view text);

// Never throws: bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

// The library's message without its error number.
std::string describe(const Json::exception& error);

// The member, or null when it is absent.
const Json& member(const Json& object, std::string_view key);

template <typename T>
std::optional<T> optional_member(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_null() ? std::nullopt : std::optional<T>(value.get<T>());
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace reble
