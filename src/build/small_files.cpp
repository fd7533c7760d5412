#include "build/small_files.h"

#include <bit>

#include "iceberg/delete_index.h"

namespace reble {
namespace {

constexpr int64_t kLargestFoldedBytes = 8 << 20;
// Two to this power of files make one of the next size.
constexpr int kBitsOfSize = 3;
// Below this many rows, all files are of one size.
constexpr uint64_t kSmallestRows = 512;

}  // namespace

std::vector<ScanTask> files_to_fold(const Scan& table) {
  const int64_t full_size = number_property(table.state.table->metadata.properties,
                                            "write.target-file-size-bytes", INT64_MAX);
  std::map<std::pair<std::string, int>, std::vector<ScanTask>> alike;
  for (const ScanTask& task : table.tasks) {
    if (!task.deletes.empty() ||
        task.file.size_bytes > std::min(kLargestFoldedBytes, full_size >> kBitsOfSize))
      continue;
    const int size = std::bit_width(std::max<uint64_t>(task.file.record_count, kSmallestRows));
    alike[{partition_of(task.file), size / kBitsOfSize}].push_back(task);
  }
  std::vector<ScanTask> files;
  for (const std::vector<ScanTask>& group : alike | std::views::values) {
    if (group.size() >= 1U << kBitsOfSize) files.append_range(group);
  }
  return files;
}

}  // namespace reble
