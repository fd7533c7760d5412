#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "iceberg/metadata.h"
#include "iceberg/value.h"
#include "storage/storage.h"

namespace reble {

// What a file holds of one column. Anything absent is unknown.
struct ColumnStats {
  int id = 0;
  std::optional<int64_t> bytes;
  std::optional<int64_t> values;
  std::optional<int64_t> nulls;
  std::optional<int64_t> nans;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

enum class Content : uint8_t { Data, PositionDeletes, EqualityDeletes };

// A data file or a delete file.
struct DataFile {
  Content content = Content::Data;
  std::string path;
  std::string format = "PARQUET";
  int spec_id = 0;
  std::vector<Value> partition;  // In the order of the spec's fields.
  int64_t record_count = 0;
  int64_t size_bytes = 0;
  std::vector<ColumnStats> columns;
  std::optional<std::string> key_metadata;
  std::vector<int64_t> split_offsets;
  std::vector<int64_t> equality_ids;
  std::optional<int64_t> sort_order_id;
  std::optional<int64_t> first_row_id;
  std::optional<std::string> referenced_data_file;
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size;

  [[nodiscard]] const ColumnStats* stats(int field_id) const;
  [[nodiscard]] bool is_deletion_vector() const {
    return content == Content::PositionDeletes && same_name(format, "puffin");
  }
};

enum class Status : uint8_t { Existing, Added, Deleted };

struct ManifestEntry {
  Status status = Status::Added;
  int64_t snapshot_id = 0;
  int64_t sequence_number = 0;
  std::optional<int64_t> file_sequence_number;
  DataFile file;
  bool inherits_sequence_number = true;  // When it is written as added.
};

// What a manifest's files hold of one partition field.
struct PartitionSummary {
  bool has_null = false;
  std::optional<bool> has_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// One line of a manifest list.
struct ManifestFile {
  std::string path;
  int64_t length = 0;
  std::optional<int> spec_id;  // Absent where version 1 names manifests without a list.
  bool holds_deletes = false;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  int64_t added_snapshot_id = 0;
  std::array<std::optional<int64_t>, 3> files;  // By Status.
  std::array<std::optional<int64_t>, 3> rows;   // By Status.
  std::vector<PartitionSummary> partitions;
  std::optional<std::string> key_metadata;
  std::optional<int64_t> first_row_id;

  // Added plus existing, when both are known.
  [[nodiscard]] std::optional<int64_t> live_files() const;
  [[nodiscard]] std::optional<int64_t> live_rows() const;
};

// The parsers throw Error on damaged input; the readers add the file's name.
std::vector<ManifestFile> parse_manifest_list(std::string_view bytes);
// The files that are not deleted, with all that they inherit from the manifest filled in. Column
// statistics are kept for the given fields, or for all when `stats_of` is null.
std::vector<ManifestEntry> parse_manifest(std::string_view bytes, const ManifestFile& manifest,
                                          const TableMetadata& table,
                                          const std::vector<int>* stats_of = nullptr);

std::vector<ManifestFile> read_manifest_list(Storage& storage, const Snapshot& snapshot);
std::vector<ManifestEntry> read_manifest(Storage& storage, const ManifestFile& manifest,
                                         const TableMetadata& table,
                                         const std::vector<int>* stats_of = nullptr);

// The entries share one spec, and are all data or all deletes.
ManifestFile write_manifest(Storage& storage, const std::string& path, const TableMetadata& table,
                            const Snapshot& snapshot, std::span<const ManifestEntry> entries);
void write_manifest_list(Storage& storage, int format_version, const Snapshot& snapshot,
                         std::span<const ManifestFile> manifests);

}  // namespace reble
