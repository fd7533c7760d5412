#pragma once

#include <functional>
#include <map>
#include <set>

#include "project/project.h"

// For people to read. Whether a model is rebuilt is decided by QueryFacts and by the rows.
namespace reble {

struct ColumnName {
  TableName table;
  std::string column;

  auto operator<=>(const ColumnName&) const = default;
};

struct TracedColumn {
  std::string name;
  std::set<ColumnName> sources;
};

struct QueryLineage {
  std::vector<TracedColumn> columns;
  // What decides which rows there are, and how: filter, join, group, distinct or order.
  std::set<std::pair<ColumnName, std::string>> shaping;
};

// For every model. `columns_of` gives the columns of a table that is no model's.
std::map<TableName, QueryLineage> trace_columns(
    Engine& engine, const Project& project,
    const std::function<Strings(const TableName&)>& columns_of);

}  // namespace reble
