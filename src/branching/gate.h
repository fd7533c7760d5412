#pragma once

#include "branching/promote_plan.h"
#include "branching/promotion.h"

namespace reble {

// The last look at the rows, on the very snapshots that are then published: checks, the fresh diff
// and expectations. Puts what it finds in `promotion`, and throws Refusal if they may not go out.
void pass_gate(const Workspace& workspace, const BranchView& view, const PromotePlan& plan,
               const PromoteOptions& options, Promotion& promotion);

}  // namespace reble
