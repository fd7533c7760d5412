#pragma once

#include <set>

#include "query/tree.h"

namespace reble::syntax {

// Whether it is current_date, in any spelling.
bool is_date(const Expr& node);

// Without each LIMIT on a query that gives one row at most.
Query without_idle_limits(Query query);

// Throws Obstacle if the query's rows depend on more than which rows its inputs have. The inputs'
// columns are in lower case.
void refuse_obstacles(const Query& query, const std::set<std::string>& input_columns);

}  // namespace reble::syntax
