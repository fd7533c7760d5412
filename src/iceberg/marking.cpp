#include "iceberg/marking.h"

#include <array>
#include <format>

namespace reble {
namespace {

// A smaller file is written again in no time, which spares every reader a delete file.
constexpr int64_t kLeastMarkedBytes = 8 << 20;
// With more marks than this, readers lose more time than writing the file again takes.
constexpr int64_t kRowsForEachMark = 10;

bool allows_marks(const TableMetadata& table) {
  return table.format_version > 1 &&
         std::ranges::none_of(std::array{"delete", "update", "merge"}, [&](const char* operation) {
           return same_name(property(table.properties, std::format("write.{}.mode", operation)),
                            "copy-on-write");
         });
}

}  // namespace

bool is_worth_marking(const TableMetadata& table, const Scan& scan, const ScanTask& task,
                      int64_t lost) {
  for (const uint32_t position : task.deletes) {
    const DataFile& marks = scan.deletes[position].file;
    if (marks.referenced_data_file != task.file.path ||
        !(marks.is_deletion_vector() || same_name(marks.format, "parquet")))
      return false;
    lost += marks.record_count;
  }
  const int64_t full_size =
      number_property(table.properties, "write.target-file-size-bytes", INT64_MAX);
  return allows_marks(table) &&
         task.file.size_bytes >= std::min(kLeastMarkedBytes, full_size / 8) &&
         lost * kRowsForEachMark <= task.file.record_count;
}

}  // namespace reble
