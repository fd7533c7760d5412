#pragma once

#include <functional>

#include "base/json.h"
#include "base/text.h"

// Questions about DuckDB's serialised syntax tree.
namespace reble::syntax {

// A SELECT, a set operation or a recursive CTE.
bool is_query(const Json& node);
// Whether the test holds for the node or any below it, short of queries within it.
bool has(const Json& node, const std::function<bool(const Json&)>& test);

// In lower case.
bool is_aggregate_name(std::string_view function);
bool is_aggregate(const Json& node);
bool is_window(const Json& node);
// A call in a select list that makes several rows of one.
bool is_unnest(const Json& node);
// A call or clause whose result can depend on the order in which rows are stored.
bool minds_order(const Json& node);

// The parts of a column's name in lower case; none for any other node.
Strings column_parts(const Json& node);
// In lower case; empty if it has none.
std::string alias_of(const Json& node);
// The alias, else the name of a table or column.
std::string name_of(const Json& node);
// Whatever their places, their own aliases and the case of their columns.
bool same_expression(const Json& first, const Json& second);
// A table's name, its parts joined by dots, in lower case.
std::string spelling_of(const Json& base_table);

}  // namespace reble::syntax
