#pragma once

#include <map>

#include "iceberg/filter.h"

namespace reble {

// For each table in a SELECT's FROM clause whose rows its WHERE clause alone decides, the part of
// that clause which is about the table. Keyed by the table's node in the syntax tree.
std::map<const Json*, Filter> filters_of_select(const Json& select);

}  // namespace reble
