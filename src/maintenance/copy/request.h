#pragma once

#include "base/files.h"
#include "base/report.h"
#include "catalog/transaction.h"
#include "engine/engine.h"

namespace reble {

enum class CopyMode : uint8_t { Append, Upsert, OverwritePartition, Overwrite };

inline constexpr std::array<const char*, 4> kCopyModes{"append", "upsert", "overwrite_partition",
                                                       "overwrite"};

inline constexpr const char* kCopyBranchPrefix = "reble_copy_";

// The type of the Error for a checkpoint that does not fit the copy.
inline constexpr const char* kCheckpointError = "CheckpointError";

struct CopyRequest {
  TableName source;
  TableName destination;
  std::string row_filter;
  SnapshotId source_snapshot;
  int64_t batch_rows = 5'000'000;
  CopyMode mode = CopyMode::Append;
  Strings upsert_keys;
  Properties column_mapping;                 // From the source's name to the destination's.
  std::map<std::string, Type> column_types;  // For columns that the copy creates.
  std::string on_missing_in_source = "error";
  bool adds_columns = false;
  fs::path checkpoint;
  bool verifies = false;  // Exactly, before anything is published.
  bool repeats = false;   // Appends the same rows again.
};

// Both ends of a copy, which may be one warehouse.
struct CopyEnds {
  const Warehouse& source;
  const Warehouse& destination;
  Engine& engine;
  Report& report;
};

}  // namespace reble
