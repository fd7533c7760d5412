#pragma once

#include "branching/branch_diff.h"
#include "branching/promote_plan.h"
#include "branching/promotion.h"

namespace reble {

inline const char* atomicity_of(Catalog& catalog, bool creates_tables = false,
                                bool renames_tables = false) {
  // No server creates a table within a transaction.
  return !renames_tables && (catalog.is_exact() || (catalog.has_transactions() && !creates_tables))
             ? "all tables in one catalog transaction"
             : "table by table, under a journal that any machine can finish";
}

// Publishes exactly what the branch has built, by fast-forward, and ends the branch. On drift it
// first re-pins once and rebuilds what is stale. Throws Error with Exit::Blocked if it may not.
Promotion promote(const Workspace& workspace, const BranchRecord& record,
                  const PromoteOptions& options);

// Takes back the tables that a cut-off promote has published, and leaves the branch open.
Promotion abort_promote(const Workspace& workspace, const BranchRecord& record);

// The plan that promote starts with, for a dry run.
PromotePlan plan_promote(const Workspace& workspace, const BranchView& view,
                         const PromoteOptions& options);

}  // namespace reble
