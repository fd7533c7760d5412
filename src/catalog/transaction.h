#pragma once

#include <functional>

#include "base/clock.h"
#include "base/error.h"
#include "catalog/catalog.h"
#include "iceberg/snapshot_writer.h"

namespace reble {

// The outside world, as workflows reach it.
struct Warehouse {
  Catalog& catalog;
  Storage& storage;
  Clock clock;
};

std::vector<Update> creating_updates(const Warehouse& warehouse, const TableName& name,
                                     const TableDefinition& definition);

// What a new table would be, without creating it.
TableMetadata define_table(const Warehouse& warehouse, const TableName& name,
                           const TableDefinition& definition);

// One attempt at a commit.
class Transaction {
 public:
  explicit Transaction(const Warehouse& warehouse) : warehouse_(warehouse) {}

  [[nodiscard]] int64_t now_ms() const { return warehouse_.clock(); }
  // The change to a table, which asserts that it is still the same table.
  Change& change(const Table& table);
  void add(const TableName& name, const Change& change);
  // Starts a new table and returns what it will be.
  Table create(const TableName& name, const TableDefinition& definition);
  // Writes a snapshot's manifests and adds it to the table, under no ref yet.
  Snapshot add_snapshot(const Table& table, SnapshotRequest request);
  // Moves a branch from where `table` has it, keeping its retention settings.
  void move_branch(const Table& table, const std::string& branch, int64_t snapshot_id);
  // Has a file deleted if the table's change is refused.
  void own_file(const TableName& name, const std::string& location);

  // Without a transaction in the catalog, tables are committed in the order in which they were
  // first changed, and those before a conflict stay committed.
  CommitResult commit();
  // Puts a table before all the others in that order.
  void commit_first(const TableName& name);
  // Deletes the files written for what is known not to have been committed.
  void clean_up();
  // Whether an answer was lost, and the commit was then not found in the tables.
  [[nodiscard]] bool left_doubt() const { return left_doubt_; }

 private:
  Change& entry(const TableName& name);
  CommitResult commit_together(const Changes& changes);
  std::optional<std::string> check_ahead(const std::vector<TableName>& names);

  const Warehouse& warehouse_;
  Changes changes_;
  std::vector<TableName> order_;
  std::map<TableName, Strings> written_;
  bool left_doubt_ = false;
};

// Thrown when a commit may or may not have landed. No file written for it may then be deleted.
class UnknownOutcome : public Error {
 public:
  using Error::Error;
  explicit UnknownOutcome(const Error& error) : Error(error) {}
};

// Commits what `prepare` builds, calling it again after each conflict. So `prepare` loads the
// tables afresh, and throws when what it finds rules the change out.
void commit_with_retry(const Warehouse& warehouse,
                       const std::function<void(Transaction&)>& prepare);

}  // namespace reble
