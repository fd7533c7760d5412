#include "iceberg/delete_index.h"

#include <format>

#include "base/error.h"
#include "iceberg/transform.h"

namespace reble {
namespace {

std::optional<std::string> only_data_file(const DataFile& file) {
  if (file.content != Content::PositionDeletes) return std::nullopt;
  if (file.referenced_data_file) return file.referenced_data_file;
  const ColumnStats* paths = file.stats(kDeletePathFieldId);
  return paths != nullptr && paths->lower == paths->upper ? paths->lower : std::nullopt;
}

void check_complete(const DataFile& file) {
  if (file.content == Content::EqualityDeletes && file.equality_ids.empty()) {
    throw Error(std::format("the equality delete file {} names no column", file.path));
  }
  if (file.is_deletion_vector() &&
      !(file.referenced_data_file && file.content_offset && file.content_size)) {
    throw Error(
        std::format("the manifest does not say where in {} its deletion vector is", file.path));
  }
}

}  // namespace

std::string partition_of(const DataFile& file) {
  return std::format("{}/{}", file.spec_id, partition_key(file.partition));
}

bool is_global_delete(const DataFile& file, const TableMetadata& table) {
  return file.content == Content::EqualityDeletes && table.spec(file.spec_id).unpartitioned();
}

DeleteIndex::DeleteIndex(std::span<const ManifestEntry> deletes, const TableMetadata& table)
    : deletes_(deletes) {
  for (uint32_t i = 0; i < deletes.size(); ++i) {
    const DataFile& file = deletes[i].file;
    check_complete(file);
    if (const auto path = only_data_file(file)) {
      by_data_file_[*path].push_back(i);
    } else {
      (is_global_delete(file, table) ? global_ : by_partition_[partition_of(file)]).push_back(i);
    }
  }
}

std::vector<uint32_t> DeleteIndex::applying_to(const DataFile& file,
                                               int64_t sequence_number) const {
  std::vector<uint32_t> found = global_;
  if (const auto own = by_data_file_.find(file.path); own != by_data_file_.end())
    found.append_range(own->second);
  if (const auto near = by_partition_.find(partition_of(file)); near != by_partition_.end())
    found.append_range(near->second);
  // An equality delete spares the rows of its own commit, which is how upserts work.
  std::erase_if(found, [&](uint32_t i) {
    const ManifestEntry& entry = deletes_[i];
    return entry.file.content == Content::EqualityDeletes ? entry.sequence_number <= sequence_number
                                                          : entry.sequence_number < sequence_number;
  });

  const auto is_vector = [&](uint32_t i) { return deletes_[i].file.is_deletion_vector(); };
  const auto vectors = std::ranges::count_if(found, is_vector);
  if (vectors > 1) throw Error(std::format("{} has more than one deletion vector", file.path));
  // A vector holds all that earlier position delete files held.
  if (vectors == 1)
    std::erase_if(found, [&](uint32_t i) {
      return deletes_[i].file.content == Content::PositionDeletes && !is_vector(i);
    });
  return found;
}

}  // namespace reble
