#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/properties.h"
#include "iceberg/layout.h"
#include "iceberg/schema.h"

namespace reble {

using SnapshotId = std::optional<int64_t>;

inline constexpr const char* kMain = "main";

// The members of a table's metadata that list files, each with a "snapshot-id" and a
// "statistics-path".
inline constexpr std::array kStatisticsMembers{"statistics", "partition-statistics"};

struct Snapshot {
  int64_t id = 0;
  SnapshotId parent_id;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  std::string manifest_list;
  Strings manifests;  // Version 1 may list them here instead.
  Properties summary;
  std::optional<int> schema_id;
  std::optional<int64_t> first_row_id;
  std::optional<int64_t> added_rows;
  std::optional<std::string> key_id;
};

struct Ref {
  int64_t snapshot_id = 0;
  bool is_tag = false;
  std::optional<int64_t> max_ref_age_ms;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> min_snapshots_to_keep;
};

struct SnapshotLogEntry {
  int64_t timestamp_ms = 0;
  int64_t snapshot_id = 0;
};

struct MetadataLogEntry {
  int64_t timestamp_ms = 0;
  std::string location;
};

// The content of one metadata.json. The current snapshot is the head of the ref `main`.
struct TableMetadata {
  int format_version = 2;
  std::string uuid;
  std::string location;
  int64_t last_sequence_number = 0;
  int64_t last_updated_ms = 0;
  int64_t next_row_id = 0;
  int last_column_id = 0;
  int last_partition_id = kFirstPartitionFieldId - 1;
  int current_schema_id = 0;
  int default_spec_id = 0;
  int default_sort_order_id = 0;
  std::vector<Schema> schemas;
  std::vector<PartitionSpec> specs;
  std::vector<SortOrder> sort_orders;
  Properties properties;
  std::vector<Snapshot> snapshots;
  std::map<std::string, Ref, std::less<>> refs;
  std::vector<SnapshotLogEntry> snapshot_log;
  std::vector<MetadataLogEntry> metadata_log;
  // Members that other writers own, such as statistics. A commit must not lose them.
  Json other_members = Json::object();

  // These three throw Error for an id that the table lacks.
  [[nodiscard]] const Schema& schema(int id) const;
  [[nodiscard]] const PartitionSpec& spec(int id) const;
  [[nodiscard]] const SortOrder& sort_order(int id) const;

  [[nodiscard]] const Schema& current_schema() const { return schema(current_schema_id); }
  [[nodiscard]] const Snapshot* snapshot(SnapshotId id) const;
  [[nodiscard]] SnapshotId head(std::string_view ref) const;
  // The path to a field in the newest schema that has it, so dropped columns are found too.
  [[nodiscard]] std::vector<const Field*> path_in_any_schema(int field_id) const;
  // The type of each of a spec's partition values.
  [[nodiscard]] std::vector<Type> partition_types(const PartitionSpec& partition_spec) const;
  [[nodiscard]] std::string data_folder() const;
  [[nodiscard]] std::string metadata_folder() const;
};

// Plain or gzip. Throws Error when the bytes are not sound metadata of version 1, 2 or 3.
TableMetadata parse_metadata(std::string_view bytes);
TableMetadata metadata_from_json(const Json& json);
Json to_json(const TableMetadata& metadata);

Snapshot snapshot_from_json(const Json& json);
Json to_json(const Snapshot& snapshot, int format_version);
Ref ref_from_json(const Json& json);
Json to_json(const Ref& ref);

}  // namespace reble
