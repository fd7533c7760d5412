#pragma once

#include <format>

#include "base/error.h"
#include "base/json.h"

namespace reble {

// Every number that Iceberg or Avro defines in JSON is whole, apart from a column's default. The
// JSON library would quietly cut any other to fit, and so make one snapshot id of another.
inline void require_whole_numbers(const Json& json) {
  if (json.is_number_float()) {
    throw Error(std::format("it has {} in place of a whole number of 64 bits", dump_json(json)));
  }
  if (!json.is_structured()) return;
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    const bool free_form =
        json.is_object() && (entry.key().ends_with("default") || entry.key() == "summary");
    if (!free_form) require_whole_numbers(*entry);
  }
}

}  // namespace reble
