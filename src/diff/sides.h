#pragma once

#include "diff/spared_columns.h"
#include "diff/table_diff.h"

namespace reble {

// What a diff on DuckDB knows before it joins anything.
struct Sides {
  int64_t paired_rows = 0;  // Left out of each side, since the other has their equals.
  bool key_repeats = false;
  std::optional<SparedColumns> spared;
};

// Binds "before" and "after" to as little of the two states as can still differ. Columns are spared
// only if `may_spare`, and then each row of one side has its key's only row on the other.
Sides bind_sides(DuckDbSession& session, const TableState& before, const TableState& after,
                 const TableDiff& diff, int64_t in_step_from_rows, bool may_spare);

}  // namespace reble
