#pragma once

#include <vector>

#include "iceberg/filter.h"
#include "iceberg/manifest.h"
#include "iceberg/table.h"

namespace reble {

// The specification's metadata columns, which a scan gives to a schema that has them.
inline constexpr int kPositionFieldId = 2147483645;
inline constexpr int kRowIdFieldId = 2147483540;
inline constexpr int kLastUpdatedFieldId = 2147483539;

struct ScanTask {
  DataFile file;
  int64_t sequence_number = 0;
  std::vector<uint32_t> deletes;  // Those that apply to the file, as positions in Scan::deletes.
};

// The files that hold a table's rows, oldest first.
struct Scan {
  TableState state;
  std::vector<ScanTask> tasks;
  std::vector<ManifestEntry> deletes;

  [[nodiscard]] int64_t bytes() const;
};

// Leaves out files in which no row can match the filter. Throws Error, naming the table, for
// anything that it could not read exactly.
Scan plan_scan(Storage& storage, const TableState& state, const Filter& filter = {});

// These tasks of the scan, and only their deletes.
Scan part_of(const Scan& scan, std::span<const size_t> tasks);
// The same rows, with further columns of the type long.
TableState with_metadata_columns(const TableState& state,
                                 const std::map<int, std::string>& names_by_id);

// Takes out of both scans the files whose rows are the same in both, and returns them.
Scan take_shared_files(Scan& first, Scan& second);

// From its snapshot's summary, with deleted rows. Very many, where that does not say.
int64_t rows_recorded(const TableState& state);

// Whether the snapshot only rearranged its parent's rows.
bool is_compaction(const Snapshot& snapshot);

// The live entries of every manifest of a snapshot, with their statistics.
std::vector<ManifestEntry> live_entries(Storage& storage, const TableMetadata& table,
                                        const Snapshot& snapshot);

}  // namespace reble
