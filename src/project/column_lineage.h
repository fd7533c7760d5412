#pragma once

#include <functional>
#include <map>

#include "project/project.h"
#include "query/query_lineage.h"

namespace reble {

// For every model. `columns_of` gives the columns of a seed, and of a table that is no model's.
std::map<TableName, QueryLineage> trace_columns(
    Engine& engine, const Project& project,
    const std::function<Strings(const TableName&)>& columns_of);

}  // namespace reble
