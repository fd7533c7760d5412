#include "increments/scratch_tables.h"

#include <format>

#include "base/ids.h"
#include "iceberg/schema_evolution.h"
#include "iceberg/snapshot_writer.h"
#include "increments/workbench.h"

namespace reble {

ScratchTables::ScratchTables(DuckDbSession& local, const TableMetadata& beside)
    : local_(local),
      folder_(std::format("{}/scratch-{}", beside.metadata_folder(), random_hex(16))) {}

ScratchTables::~ScratchTables() {
  const Uninterruptible until_done;
  local_.storage().remove_folder(folder_);
}

Table ScratchTables::empty_table(const Fields& columns) {
  const Schema schema = assign_field_ids(columns, {}, 0);
  const std::string uuid = random_uuid();
  return {.metadata = {.format_version = std::max(2, lowest_format_version(columns)),
                       .uuid = uuid,
                       .location = std::format("{}/{}", folder_, uuid),
                       .last_column_id = highest_field_id(schema.fields),
                       .current_schema_id = schema.id,
                       .schemas = {schema},
                       .specs = {PartitionSpec()},
                       .sort_orders = {SortOrder()}}};
}

void ScratchTables::send(EngineSession& remote, const std::string& name) {
  const Relation rows = local_.stage({.sql = "FROM " + name});
  Table table = empty_table(rows.columns);
  TableMetadata& metadata = table.metadata;
  const int schema_id = metadata.current_schema_id;
  const std::vector<DataFile> files = local_.write(rows, {metadata, metadata.current_schema()});
  Strings written;
  const Snapshot snapshot =
      write_snapshot(local_.storage(), metadata, {.files = files, .schema_id = schema_id}, written);
  metadata.snapshots = {snapshot};
  metadata.last_sequence_number = snapshot.sequence_number;
  remote.bind_table({name}, {std::make_shared<Table>(std::move(table)), snapshot.id, schema_id},
                    {});
}

std::string ScratchTables::fetch(EngineSession& remote, const Relation& rows) {
  Fields columns = rows.columns;
  for (const auto& [position, column] : std::views::enumerate(columns))
    column.name = std::format("c{}", position);
  const auto table = std::make_shared<Table>(empty_table(columns));
  const TableMetadata& metadata = table->metadata;
  Scan scan{.state = {table, std::nullopt, metadata.current_schema_id}};
  const WriteTarget target{metadata, metadata.current_schema()};
  const std::vector<DataFile> files = remote.write(rows, target);
  for (const DataFile& file : files) scan.tasks.push_back({file});
  std::string name = Workbench::new_name();
  local_.bind({name}, scan);
  return name;
}

}  // namespace reble
