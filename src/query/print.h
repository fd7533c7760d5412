#pragma once

#include "query/tree.h"

namespace reble::syntax {

// The bytes that a node with a place was printed as.
struct PrintedSpan {
  size_t from = 0;
  size_t until = 0;
  Place place;
};
using PrintedSpans = std::vector<PrintedSpan>;  // A node's follows those of its children.

// DuckDB SQL with the same meaning. A column without an alias keeps its name too, unless that name
// spells out what the tree does not keep: a timestamp's precision, a length or default within a
// nested type, or a subquery's PIVOT list, REPLACE order or hints for two CTEs of one name.
//
// Tables and CTEs go by their names, so a rewrite must not
// move a reference to where another CTE hides its name. Throws Error for what SQL cannot say.
std::string to_sql(const Query& query, PrintedSpans* spans = nullptr);

}  // namespace reble::syntax
