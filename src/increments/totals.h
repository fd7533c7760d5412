#pragma once

#include "increments/block.h"

namespace reble::syntax {

// A grouping taken apart: totals to which a change can be added, and its result from those.
struct Totals {
  struct Measure {
    enum class Kind : uint8_t { Count, Sum, Least, Greatest };

    Kind kind = Kind::Count;
    Ref<Expr> value;  // A Sum's follows the Count of the same.
  };

  size_t part = 0;    // Its columns are the groups, then the measures. The first counts all rows.
  size_t result = 0;  // Reads that part, and gives the grouping's own rows.
  size_t groups = 0;
  std::vector<Measure> measures;
  Select rows;  // What is totalled, with a value for each of the part's columns.
};

// Empty unless all its aggregates are counts, extremes, and exact sums and means.
std::optional<Totals> totals_of(Parts& parts, size_t part, const Block& block);

}  // namespace reble::syntax
