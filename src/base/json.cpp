#include "base/json.h"

#include <format>

#include "base/error.h"

namespace reble {
namespace {

// Above the deepest syntax tree that DuckDB's parser produces.
constexpr int kMaxDepth = 4000;

void check_depth(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if ((c == '[' || c == '{') && ++depth > kMaxDepth) {
      throw Error(std::format("JSON is nested more than {} levels deep", kMaxDepth));
    }
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  check_depth(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw Error("invalid JSON: " + describe(error));
  }
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string describe(const Json::exception& error) {
  const std::string message = error.what();
  return message.substr(message.find("] ") + 2);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

}  // namespace reble
