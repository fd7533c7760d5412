#pragma once

#include "base/text.h"
#include "base/yaml.h"

// Turns what users write for a variable into a value in SQL.
namespace reble {

// Whatever would lose a character as a number is text: 007, 1_000, and an id such as 12e345.
bool is_plain_number(std::string_view text);
// Not yes, no, on or off, which are also a country and a province.
std::string unquoted_sql(const std::string& text);
// Of a node of the document, at a path such as "/variables/vat".
std::string variable_sql(const YamlDocument& document, const std::string& path, const Json& node);

}  // namespace reble
