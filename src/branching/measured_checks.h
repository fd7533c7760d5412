#pragma once

#include "branching/checks.h"

namespace reble {

// Runs the result's check, which is of the kind Measured or Age, and fills in the rest. Throws
// Error if it cannot be run. Thread-safe.
void measure_check(const Workspace& workspace, const BranchView& view, CheckResult& result);

// The first few, each as an object.
Json sample_rows(EngineSession& session, const Relation& rows);

}  // namespace reble
