#pragma once

#include "branching/branch_diff.h"
#include "branching/review.h"

namespace reble {

inline const char* atomicity_of(Catalog& catalog) {
  return catalog.has_transactions() ? "all tables in one catalog transaction"
                                    : "table by table, under a journal that any machine can finish";
}

struct PromoteOptions {
  std::string changeset;
  bool fast_forward_only = false;
  // The same command has just built the branch, so newer input is left to the next refresh.
  bool just_built = false;
};

struct Promotion {
  struct Entry {
    TableName table;
    std::string status;  // promoted, promoted (resumed), up-to-date, skipped; restored or kept.
    SnapshotId snapshot_id;
    std::string reason;
  };

  std::vector<Entry> tables;
  std::vector<TableDiff> diffs;  // Taken afresh after a rebuild.
  std::map<TableName, std::string> failed_diffs;
  Strings left_stale;
};

// Publishes exactly what the branch has built, by fast-forward, and ends the branch. On drift it
// first re-pins once and rebuilds what is stale. Throws Error with Exit::Blocked if it may not.
Promotion promote(const Workspace& workspace, const BranchRecord& record,
                  const PromoteOptions& options);

// Takes back the tables that a cut-off promote has published, and leaves the branch open.
Promotion abort_promote(const Workspace& workspace, const BranchRecord& record);

// The review that promote starts with, for a dry run.
Review review_for_promote(const Workspace& workspace, const BranchView& view,
                          const PromoteOptions& options);

}  // namespace reble
