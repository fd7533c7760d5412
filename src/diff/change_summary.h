#pragma once

#include "diff/spared_columns.h"
#include "diff/table_diff.h"

namespace reble {

// Fills in the diff's concentrations and totals, from the table "delta" that diff_rows has left and
// one more reading of each side. `counted_rows` is the condition that it returned.
void summarise_change(EngineSession& session, const TableState& before, const TableState& after,
                      const std::string& counted_rows, TableDiff& diff,
                      SparedColumns* spared = nullptr);

}  // namespace reble
