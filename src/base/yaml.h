#pragma once

#include <map>
#include <set>

#include "base/files.h"
#include "base/json.h"

namespace reble {

// A YAML document as JSON. Every scalar but null stays a string, for its reader to interpret.
struct YamlDocument {
  Json root;
  std::map<std::string, int> lines;  // By dotted path, in lower case.
  // These three go by paths such as "/columns/0/type".
  std::map<std::string, std::string> places;  // "line:column"
  std::map<std::string, int> key_lines;
  std::set<std::string> quoted;
};

// "true", "no", "On" and the like.
std::optional<bool> parse_flag(std::string_view text);

// Reads no more of a file than parse_yaml needs to refuse it for its size.
std::string read_yaml_bytes(const fs::path& file);

// Throws Error with Exit::Usage, naming file and line.
YamlDocument parse_yaml(std::string_view bytes, const std::string& file);

}  // namespace reble
