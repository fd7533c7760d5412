#pragma once

#include <set>
#include <span>

#include "iceberg/manifest.h"

namespace reble {

// What becomes of the files that a snapshot's parent lists.
enum class ParentFiles : uint8_t { Keep, Drop };

struct SnapshotRequest {
  SnapshotId parent_id;
  ParentFiles parent_files = ParentFiles::Keep;
  std::span<const DataFile> files;  // Data files and delete files to add.
  std::set<std::string> removed;    // Those of the parent that go, though the others are kept.
  int schema_id = 0;
  Properties summary;  // Added to the counts.
  int64_t now_ms = 0;
  // Set for a compaction: the sequence number of the snapshot whose rows the files hold, which they
  // keep, so that later equality deletes still apply. It also merges the small manifests.
  std::optional<int64_t> compacted_from;
};

// Whether it is worth merging with others.
bool is_small_manifest(const TableMetadata& table, const ManifestFile& manifest);

// Writes the manifests and the manifest list of the table's next snapshot, and commits nothing.
// Adds each file that it writes to `written`, for a caller whose commit is then refused.
Snapshot write_snapshot(Storage& storage, const TableMetadata& table,
                        const SnapshotRequest& request, Strings& written);

}  // namespace reble
