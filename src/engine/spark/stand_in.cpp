#include "engine/spark/stand_in.h"

namespace reble::spark {
namespace {

TableMetadata without_history(const TableMetadata& table, const Strings& property_prefixes) {
  TableMetadata bare{.format_version = table.format_version,
                     .uuid = table.uuid,
                     .location = table.location,
                     .last_sequence_number = table.last_sequence_number,
                     .last_updated_ms = table.last_updated_ms,
                     .next_row_id = table.next_row_id,
                     .last_column_id = table.last_column_id,
                     .last_partition_id = table.last_partition_id};
  for (const auto& [key, value] : table.properties) {
    if (std::ranges::any_of(property_prefixes,
                            [&](const auto& prefix) { return key.starts_with(prefix); }))
      bare.properties[key] = value;
  }
  return bare;
}

}  // namespace

TableMetadata stand_in_to_read(const TableState& state) {
  const TableMetadata& table = state.table->metadata;
  TableMetadata stand_in = without_history(table, {"read.", "schema.name-mapping."});
  stand_in.schemas = table.schemas;
  stand_in.current_schema_id = state.schema_id;
  stand_in.last_column_id = std::max(table.last_column_id, highest_field_id(state.schema().fields));
  // Java wants the defaults to fit the current schema, and they may name a column that this lacks.
  stand_in.sort_orders = {SortOrder()};
  stand_in.specs = table.specs;
  stand_in.default_spec_id = std::ranges::max(table.specs, {}, &PartitionSpec::id).id + 1;
  stand_in.specs.push_back({.id = stand_in.default_spec_id});

  Snapshot& snapshot = stand_in.snapshots.emplace_back(*state.snapshot());
  snapshot.parent_id.reset();
  snapshot.schema_id = state.schema_id;
  stand_in.refs[kMain] = {.snapshot_id = snapshot.id};
  return stand_in;
}

TableMetadata stand_in_to_write(const WriteTarget& target, const std::string& scratch,
                                const std::string& data_folder) {
  TableMetadata stand_in = without_history(
      target.table, {"write.parquet.", "write.target-file-size-bytes", "write.metadata.metrics.",
                     "write.spark.advisory-partition-size-bytes", "write.spark.fanout."});
  stand_in.location = scratch;
  stand_in.schemas = {target.schema};
  stand_in.current_schema_id = target.schema.id;
  stand_in.specs = {target.spec};
  stand_in.default_spec_id = target.spec.id;
  stand_in.sort_orders = {target.order};
  stand_in.default_sort_order_id = target.order.id;
  Properties& properties = stand_in.properties;
  properties["write.data.path"] = data_folder;
  // The defaults of our DuckDB writer.
  if (same_name(properties.try_emplace("write.parquet.compression-codec", "zstd").first->second,
                "zstd"))
    properties.try_emplace("write.parquet.compression-level", "1");
  return stand_in;
}

}  // namespace reble::spark
