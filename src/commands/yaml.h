#pragma once

#include <map>

#include "base/json.h"

namespace reble {

// A YAML document as JSON. Every scalar but null stays a string, for its reader to interpret.
struct YamlDocument {
  Json root;
  std::map<std::string, int> lines;  // By dotted path, in lower case.
};

// Throws Error with Exit::Usage, naming file and line.
YamlDocument parse_yaml(std::string_view bytes, const std::string& file);

}  // namespace reble
