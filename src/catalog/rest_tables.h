#pragma once

#include "base/properties.h"
#include "iceberg/table.h"

// What the parts of the REST catalog share.
namespace reble {

// On an empty table that we made only to learn its location, where a server cannot stage one.
inline constexpr const char* kPlaceholderKey = "reble.placeholder";

inline bool is_placeholder(const TablePtr& table) {
  return table && table->metadata.properties.contains(kPlaceholderKey);
}

inline Json rest_identifier(const TableName& name) {
  return {{"namespace", split(name.space, '.')}, {"name", name.name}};
}

// The storage properties that an answer gives for a location, on top of those known from before.
Properties vended_for(const std::string& location, const Json& answer, Properties before);

}  // namespace reble
