#pragma once

#include "branching/run.h"

namespace reble {

// Promotes the branch that a run for the base has built: all of it or nothing, and with
// --keep-going the models that have no fault. Notes in `outcome` what stood in the way.
void publish_run(const Workspace& workspace, const RunPlan& plan, const BranchRecord& record,
                 RunOutcome& outcome);

// The error that names what --keep-going held back, with each model's reason.
Error about_held_back(const Faults& faults);

}  // namespace reble
