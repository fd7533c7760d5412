#pragma once

#include <set>

#include "engine/duckdb_session.h"

namespace reble {

// How a query's rows follow from the rows that some of its inputs gain and lose.
struct IncrementShape {
  std::string obstacle;  // Why they do not, if so.

  // None: each of the inputs' rows has its own effect, so the query can be run on those alone.
  // Otherwise the output columns whose values tell which rows must be worked out again.
  std::vector<size_t> group_columns;
  // The query without the filters that could hide a group. It serves only to find groups.
  std::string unfiltered_sql;

  bool has_fixed_rows = false;     // A union adds rows that come from no changed input.
  std::set<std::string> partners;  // The inputs that the changed ones' rows meet, and those.
};

struct IncrementQuestion {
  const UserQuery& query;
  const Fields& output;
  std::set<std::string> changed;        // Inputs as the query spells them, in lower case.
  std::set<std::string> input_columns;  // The names of all inputs' columns, in lower case.
};

// Whatever it does not understand is an obstacle.
IncrementShape increment_shape(Engine& engine, const IncrementQuestion& question);

}  // namespace reble
