#pragma once

#include "branching/checks.h"

// Unit tests as checks, so that they are reported and stop a promote in the same ways.
namespace reble {

// Runs those of the models of these tables, and those that no promote has seen.
CheckResults run_gating_tests(const Workspace& workspace, const BranchView& view,
                              const std::set<TableName>& changed);
// The files in which an edit that is not committed changes or removes a committed test.
Strings tests_lifted(const Workspace& workspace);
// For State::note_checks: one for each test.
Strings hashes_of_tests(const Workspace& workspace);

}  // namespace reble
