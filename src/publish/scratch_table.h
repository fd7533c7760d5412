#pragma once

#include <set>

#include "catalog/transaction.h"
#include "engine/engine.h"

namespace reble {

// A table under a random name, on which to try what commands do to real ones. Each step throws
// Error if it is refused. Whoever calls `create` must call `drop`, even if that failed.
class ScratchTable {
 public:
  ScratchTable(const Warehouse& warehouse, const std::string& space);

  [[nodiscard]] const TableName& name() const { return name_; }
  // Its folder, or where that would have been. Empty if that cannot be told.
  [[nodiscard]] const std::string& location() const { return location_; }

  void create();
  void commit();
  void try_refs();
  // Whether the catalog has them.
  bool try_transaction();
  void rename();
  void write_row(Engine& engine);
  void read_row(Engine& engine);
  // Returns whether there was a table.
  bool drop();
  // Only after `drop`. Returns the files that could not be deleted.
  Strings remove_files();

 private:
  TablePtr load();
  void add_snapshot(std::span<const DataFile> files);

  const Warehouse& warehouse_;
  std::string token_;
  TableName name_;
  std::vector<TableName> names_;  // All that it may have.
  std::string location_;
  std::set<std::string> files_;
};

}  // namespace reble
