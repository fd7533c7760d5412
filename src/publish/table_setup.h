#pragma once

#include "catalog/transaction.h"

namespace reble {

// A table that is ready for files with these columns.
struct PreparedTable {
  TablePtr table;
  int schema_id = 0;
  int spec_id = 0;
  int sort_order_id = 0;
};

struct TableWish {
  TableName name;
  Fields columns;
  // The refs whose schemas lend field ids, the base first.
  std::string base_ref;
  std::string branch;
  Properties seed_summary;
};

// Creates the table, empty on main, or adds the schema to it without making it current. The ids
// are thereby reserved before any file carries them, and main's readers see no change.
PreparedTable prepare_table(const Warehouse& warehouse, const TableWish& wish);

// Calls `commit`, and deletes the files if it fails, unless the commit may have landed.
void commit_or_remove(const Warehouse& warehouse, std::span<const DataFile> files,
                      const std::function<void(Transaction&)>& commit);

}  // namespace reble
