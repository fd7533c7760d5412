#pragma once

#include "branching/promotion.h"

// Which models are to be held back, so that the rest of a run may be published.
namespace reble {

// The models that the view has built, and that answer for the refusal of its promote. Failures that
// these may have caused are passed over, to be judged again without them. Empty if none answers.
Faults blame(const Workspace& workspace, const BranchView& view, const Promotion& refused);

// Adds a fault for each of the models, parents first, that descends from one with a fault.
void add_descendants(const Project& project, const ModelList& models, Faults& faults);

// Like the check's summary, and without an engine's message.
std::string reason_of(const CheckResult& result);

}  // namespace reble
