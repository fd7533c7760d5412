#pragma once

#include "iceberg/scan.h"

namespace reble {

// The later rows are the earlier ones, plus `gained`, less `lost`. A row can be in both.
struct TableDelta {
  std::vector<Scan> gained;
  std::vector<Scan> lost;
};

// From manifests alone. Both states are of one table, under one schema. Compactions between them
// count for nothing, as long as the snapshots on either side of each are still there.
TableDelta table_delta(Storage& storage, const TableState& earlier, const TableState& later,
                       const Filter& filter);

}  // namespace reble
