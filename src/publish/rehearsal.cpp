#include "publish/rehearsal.h"

#include <format>
#include <ranges>

namespace reble {

Strings Rehearsal::versions() const {
  return revisions | std::views::transform(&Revision::version) | std::ranges::to<Strings>();
}

TableState Rehearsal::applied_to(const TableName& name, const TableState& state) const {
  const auto found = tables.find(name);
  if (found == tables.end()) return state;
  if (found->second.schema.empty()) return {};
  reble::Table table{
      .name = name,
      .metadata = {.uuid = "rehearsed", .specs = {PartitionSpec()}, .sort_orders = {SortOrder()}}};
  if (state.table) table = *state.table;
  Schema schema = schema_from_json(parse_json(found->second.schema));
  for (const Schema& other : table.metadata.schemas) schema.id = std::max(schema.id, other.id + 1);
  const int id = table.metadata.current_schema_id = schema.id;
  table.metadata.schemas.push_back(std::move(schema));
  return {std::make_shared<reble::Table>(std::move(table)), state.snapshot_id, id};
}

std::string definition_token(const TablePtr& table) {
  if (!table) return {};
  const TableMetadata& metadata = table->metadata;
  return std::format("{}:{}:{}:{}/{}:{}/{}:{}/{}", metadata.uuid, metadata.format_version,
                     metadata.last_column_id, metadata.current_schema_id, metadata.schemas.size(),
                     metadata.default_spec_id, metadata.specs.size(),
                     metadata.default_sort_order_id, metadata.sort_orders.size());
}

}  // namespace reble
