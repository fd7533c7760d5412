#pragma once

#include <set>

#include "query/tree.h"

namespace reble::syntax {

// Throws Obstacle if the query's rows depend on more than which rows its inputs have. The inputs'
// columns are in lower case.
void refuse_obstacles(const Query& query, const std::set<std::string>& input_columns);

}  // namespace reble::syntax
