#pragma once

#include "increments/parts.h"

namespace reble::syntax {

// What a part that is one SELECT does with the rows of its FROM and WHERE clauses. Its values are
// functions of one such row, as `resolved_in` spells them, and null where there is none.
struct Block {
  Select rows;    // Those two clauses alone.
  Exprs clauses;  // All its other expressions.
  Exprs outputs;  // The value of each column.

  bool is_grouped = false;
  Exprs groups;  // What it groups by.

  // Empty if each row has its own effect. Otherwise rows have an effect on one another only if they
  // agree in the values of the grain, of which there may be none.
  std::optional<QueryFinding> combiner;
  Exprs grain;

  [[nodiscard]] bool is_row_wise() const { return !combiner; }
};

Block block_of(Parts& parts, size_t part);

// Null values equal none.
std::optional<size_t> position_among(const Exprs& values, const Ref<Expr>& value);
// The column that "ORDER BY 2" means.
std::optional<size_t> ordinal_of(const Expr& node);

}  // namespace reble::syntax
