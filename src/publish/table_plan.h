#pragma once

#include <span>

#include "iceberg/layout_terms.h"
#include "iceberg/table.h"
#include "storage/storage.h"

namespace reble {

// What a model asks of its table.
struct TableWish {
  TableName name;
  Fields columns;
  std::optional<LayoutTerms> partition_by;
  std::optional<LayoutTerms> sort_by;
  // The refs whose schemas lend field ids, the base first.
  std::string base_ref;
  std::string branch;
  std::string location;  // For a new table. Empty: where the catalog puts it.
};

struct TablePlan {
  Schema schema;
  PartitionSpec spec;
  SortOrder order;
  // The table only holds a new model's place, and its columns must change for the spec or order.
  bool replaces_placeholder = false;
};

// Has no effects. `table` is null for a new one, and `reserved` is a schema already added for this
// wish. Throws Error, with the way out, for a change that would leave the table unsound.
TablePlan plan_table(Storage& storage, const TablePtr& table, const TableWish& wish,
                     const std::optional<Schema>& reserved = {});

}  // namespace reble
