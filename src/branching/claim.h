#pragma once

#include "branching/change_set.h"
#include "publish/lease.h"

// The leases that keep two commands from the same work, and what a dead holder leaves behind.
namespace reble {

// Shared by every run and promote of one change-set, and by all runs that publish to one base.
Strings run_lease_names(const Target& target);
// Also shared by two promotes that write one table.
Strings promote_lease_names(const BranchRecord& record);
std::unique_ptr<Lease> take_lease(const Workspace& workspace, const Strings& names);

// The branches that runs for this base made for themselves.
std::vector<BranchRecord> transient_branches(const State& state, const std::string& base_ref);
// For the holder of that base's lease, to whom they are all left over: finishes what they had
// begun to publish, and discards the rest. Returns whether there were any.
bool clear_transient_branches(const Workspace& workspace, const std::string& base_ref);

// Finishes other branches' cut-off promotes of any of the record's tables, whose lease is held.
// Throws Error with Exit::Blocked for one that only its owner can finish.
void finish_other_promotes(const Workspace& workspace, const BranchRecord& record,
                           const Lease& lease);

}  // namespace reble
