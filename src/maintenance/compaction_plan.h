#pragma once

#include "iceberg/layout_terms.h"
#include "iceberg/scan.h"

namespace reble {

struct CompactOptions {
  std::optional<int64_t> target_bytes;  // Default: the table's.
  int64_t min_files = 2;                // For a partition without deletes.
  bool sorts = false;  // Whole partitions, and not only the files that are packed together.
  std::optional<LayoutTerms> sort_by;  // Default: the table's order.
  std::optional<int64_t> max_table_bytes;
  bool manifests_only = false;
};

int64_t target_file_bytes(const TableMetadata& table, const CompactOptions& options);

// Files of one partition that are rewritten together, as positions among a scan's tasks.
using Bin = std::vector<size_t>;

std::vector<Bin> plan_bins(const Scan& scan, const CompactOptions& options);

// Whether a compaction would leave notably fewer.
bool has_many_manifests(const TableMetadata& table, std::vector<ManifestFile> manifests);

}  // namespace reble
