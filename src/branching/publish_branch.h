#pragma once

#include "branching/promote_plan.h"
#include "branching/promotion.h"
#include "build/binding.h"
#include "migrations/batch_committer.h"

namespace reble {

// Moves the base to exactly the snapshots of `reviewed`, with its migrations, and closes the
// branch. Notes in `promotion` what the log will know of it.
JournalOutcome publish_branch(const Workspace& workspace, const BranchView& reviewed,
                              const PromotePlan& plan, const RunIdentity& run,
                              BatchCommitter& migrations, Promotion& promotion);

// The same notes, for a record whose journal is stored.
void note_journal(const State& state, const BranchRecord& record, Promotion& promotion);

Unpublished nothing_published(const std::string& why);

}  // namespace reble
