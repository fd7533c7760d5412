#pragma once

#include <map>
#include <set>

#include "iceberg/table.h"
#include "query/parse.h"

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
  // The pairs of columns that it compares for equality, at any depth.
  std::set<std::pair<ColumnName, ColumnName>> matched;
};

// `inputs` has the tables' columns, by their names as the query spells them, in lower case.
QueryLineage trace_query(const SyntaxTree& tree, std::map<std::string, QueryLineage> inputs);

}  // namespace reble
