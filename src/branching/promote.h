#pragma once

#include "branching/branch_diff.h"
#include "branching/review.h"

namespace reble {

inline constexpr const char* kAtomicity = "all tables in one catalog transaction";

struct PromoteOptions {
  std::string changeset;
  bool fast_forward_only = false;
  // The same command has just built the branch, so newer input is left to the next refresh.
  bool just_built = false;
};

struct Promotion {
  struct Entry {
    TableName table;
    std::string status;  // promoted, up-to-date or skipped.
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

// The review that promote starts with, for a dry run.
Review review_for_promote(const Workspace& workspace, const BranchView& view,
                          const PromoteOptions& options);

}  // namespace reble
