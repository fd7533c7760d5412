#pragma once

#include "branching/change_set.h"

// Creating, discarding and collecting branches.
namespace reble {

// Writes the state table alone: a table gets the ref when it is first built on the branch.
BranchRecord create_branch(const Workspace& workspace, const std::string& name,
                           const std::string& base_ref, const ChangeSet& changeset);

// Returns how many refs and pins were removed, or nothing if there is no such branch.
std::optional<int> discard_branch(const Workspace& workspace, const std::string& name,
                                  bool even_mid_promote = false);

// Every table of the catalog. One that cannot be read is passed over with a warning.
std::vector<TablePtr> load_all_tables(const Workspace& workspace);

// The project's published tables of which the checkout has no model: it was deleted, or is a
// colleague's.
std::vector<TablePtr> tables_without_model(const Workspace& workspace);

// Drops a table that was made for a new model and that no branch uses. Returns whether it is one.
bool drop_if_abandoned(const Workspace& workspace, const Table& table);

double age_in_days(const Workspace& workspace, int64_t since_ms);

struct Garbage {
  std::vector<BranchRecord> branches;
  std::vector<TablePtr> tables;  // Made for a new model that was never promoted.
  // Pins and data branches that no record claims. We did not make them, so they are only reported.
  std::vector<std::pair<TableName, std::string>> foreign_pins;
  std::vector<std::pair<TableName, std::string>> foreign_branches;
};

Garbage collect_garbage(const Workspace& workspace, double older_than_days, bool dry_run);
// The same, for a caller that has just loaded every table.
Garbage collect_garbage(const Workspace& workspace, std::span<const TablePtr> tables,
                        double older_than_days, bool dry_run);

}  // namespace reble
