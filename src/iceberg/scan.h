#pragma once

#include <vector>

#include "iceberg/manifest.h"
#include "iceberg/table.h"

namespace reble {

struct ScanTask {
  DataFile file;
};

// The files that hold a table's rows.
struct Scan {
  TableState state;
  std::vector<ScanTask> tasks;

  [[nodiscard]] int64_t bytes() const;
};

// Throws Error, naming the table, for anything that it could not read exactly.
Scan plan_scan(Storage& storage, const TableState& state);

// The live entries of every manifest of a snapshot, with their statistics.
std::vector<ManifestEntry> live_entries(Storage& storage, const TableMetadata& table,
                                        const Snapshot& snapshot);

}  // namespace reble
