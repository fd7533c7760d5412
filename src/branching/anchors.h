#pragma once

#include "branching/change_set.h"
#include "branching/scope.h"

// The two moments at which a branch's pins are placed.
namespace reble {

// Records the run in the state table, and pins the inputs that the branch has no pin for yet.
BranchRecord begin_run(const Workspace& workspace, const Target& target, const Scope& scope,
                       const std::string& run_id);

// Moves every pin and anchor to where the base is now. Only promote does this.
BranchRecord repin(const Workspace& workspace, const BranchRecord& record,
                   const Rehearsal& rehearsal, const std::string& run_id);

// The record as a run should see it: without pinning, inputs are read as they are now.
BranchRecord for_planning(const Workspace& workspace, BranchRecord record);
// The branch's tables whose model files are gone.
std::set<TableName> removed_models(const Project& project, const BranchRecord& record);

}  // namespace reble
