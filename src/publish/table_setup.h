#pragma once

#include "catalog/transaction.h"
#include "publish/table_plan.h"

namespace reble {

// A table that is ready for files with these columns.
struct PreparedTable {
  TablePtr table;
  int schema_id = 0;
  int spec_id = 0;
  int sort_order_id = 0;
};

// Creates the table, empty on main, or adds schema, spec and order without making them current. The
// ids are thereby reserved before any file carries them, and main's readers see no change.
PreparedTable prepare_table(const Warehouse& warehouse, const TableWish& wish,
                            const Properties& placeholder_summary);

// Adds a schema that differs from the prepared one in its docs alone, and does not make it current.
// If that surely fails, the files are deleted.
PreparedTable prepare_docs(const Warehouse& warehouse, PreparedTable prepared, const Schema& schema,
                           std::span<const DataFile> files);

// Calls `commit`, and deletes the files if it fails, unless the commit may have landed.
void commit_or_remove(const Warehouse& warehouse, std::span<const DataFile> files,
                      const std::function<void(Transaction&)>& commit);

}  // namespace reble
