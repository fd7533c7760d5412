#include "iceberg/scan.h"

#include <format>
#include <ranges>

#include "base/error.h"

namespace reble {

int64_t Scan::bytes() const {
  int64_t total = 0;
  for (const ScanTask& task : tasks) total += task.file.size_bytes;
  return total;
}

std::vector<ManifestEntry> live_entries(Storage& storage, const TableMetadata& table,
                                        const Snapshot& snapshot) {
  std::vector<ManifestEntry> entries;
  for (const ManifestFile& manifest : read_manifest_list(storage, snapshot)) {
    entries.append_range(read_manifest(storage, manifest, table) | std::views::as_rvalue);
  }
  return entries;
}

Scan plan_scan(Storage& storage, const TableState& state) {
  Scan scan{.state = state};
  const Snapshot* snapshot = state.snapshot();
  if (snapshot == nullptr) return scan;
  try {
    auto entries = live_entries(storage, state.table->metadata, *snapshot);
    std::ranges::stable_sort(entries, {}, &ManifestEntry::sequence_number);
    for (ManifestEntry& entry : entries) {
      const DataFile& file = entry.file;
      if (file.content != Content::Data) throw Error("tables with delete files are not supported");
      if (!same_name(file.format, "parquet")) {
        throw Error(std::format("{} files are not supported ({})", file.format, file.path));
      }
      scan.tasks.push_back({std::move(entry.file)});
    }
  } catch (const Error& error) {
    throw error.at("table " + state.table->name.text());
  }
  return scan;
}

}  // namespace reble
