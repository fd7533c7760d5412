#pragma once

#include "branching/expectation.h"
#include "branching/fault.h"

namespace reble {

// A fault for each expectation that a built model goes beyond. On a branch that is judged as
// promote will judge it. A run on the base answers for all that it changes there, newer input
// included.
Faults judge_expectations(const Workspace& workspace, const BranchView& view,
                          const ModelList& models, const std::vector<Expectation>& expectations,
                          const Leniency& leniency);

// With Exit::Blocked.
Error not_as_expected(const Faults& faults);

}  // namespace reble
