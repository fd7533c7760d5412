#include "iceberg/table.h"

namespace reble {

TableState TableState::at_ref(const TablePtr& table, std::string_view ref) {
  if (!table) return {};
  const TableMetadata& metadata = table->metadata;
  const Snapshot* head = metadata.snapshot(metadata.head(ref));
  if (ref == kMain || head == nullptr)
    return {table, metadata.head(kMain), metadata.current_schema_id};
  return {table, head->id, head->schema_id.value_or(metadata.current_schema_id)};
}

}  // namespace reble
