#pragma once

#include <map>

#include "iceberg/filter.h"
#include "query/tree.h"

namespace reble::syntax {

// For each table in a SELECT's FROM clause whose rows its WHERE clause alone decides, the part of
// that clause which is about the table.
std::map<const Source*, Filter> filters_of_select(const Select& select);

}  // namespace reble::syntax
