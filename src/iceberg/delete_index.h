#pragma once

#include <span>
#include <unordered_map>

#include "iceberg/manifest.h"

namespace reble {

// The columns of a position delete file.
inline constexpr int kDeletePathFieldId = 2147483546;
inline constexpr int kDeletePositionFieldId = 2147483545;

// Equal for two files exactly when they have the same spec and partition values.
std::string partition_of(const DataFile& file);

// Whether an equality delete reaches every partition.
bool is_global_delete(const DataFile& file, const TableMetadata& table);

// Says which delete files apply to a data file, by the specification's scan planning rules.
class DeleteIndex {
 public:
  // The entries must outlive the index.
  DeleteIndex(std::span<const ManifestEntry> deletes, const TableMetadata& table);

  [[nodiscard]] std::vector<uint32_t> applying_to(const DataFile& file,
                                                  int64_t sequence_number) const;

 private:
  using Lookup = std::unordered_map<std::string, std::vector<uint32_t>>;

  std::span<const ManifestEntry> deletes_;
  Lookup by_data_file_;
  Lookup by_partition_;
  std::vector<uint32_t> global_;
};

}  // namespace reble
