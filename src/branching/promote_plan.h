#pragma once

#include "branching/drift.h"
#include "branching/workspace.h"

// Whether a branch may be promoted, judged from metadata with no effects.
namespace reble {

struct PromotePlan {
  ModelList models;    // What promote answers for, parents first.
  ModelList left_out;  // Stale only because --depth stopped short. Main keeps its own rows of them.
  std::vector<Drift> anchors;
  bool needs_rebuild = false;  // An earlier promote moved the pins, or a pin or file is gone.
  Rehearsal rehearsal;         // The branch's revisions, on the tables as they are now.

  [[nodiscard]] Strings drifted(bool written_only) const;
};

// Throws Error with Exit::Blocked for un-run edits, failed models and unseen work.
PromotePlan judge_branch(const Workspace& workspace, const BranchView& view);

// Throws Error with Exit::Blocked if the branch migrates a column whose reader it has not built.
void refuse_unbuilt_readers(const Workspace& workspace, const BranchView& view);

// Warns of another tool's rows that the branch would replace, and of models that it leaves behind.
void warn_before_promote(const Workspace& workspace, const BranchView& view,
                         const PromotePlan& plan);

}  // namespace reble
