#pragma once

#include "diff/table_diff.h"

namespace reble {

// How the values of the diff's changed columns are spread over all rows, before and after:
// [{"column", "ordered", "bins": [{"label", "before", "after"}]}].
Json distributions(Engine& engine, Storage& storage, const TableState& before,
                   const TableState& after, const TableDiff& diff);

}  // namespace reble
