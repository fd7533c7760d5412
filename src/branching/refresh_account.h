#pragma once

#include "branching/run.h"

// What a refresh of a base leaves in the catalog for `status`: its failure, or that the last one is
// over. Neither throws, and one that changes nothing writes nothing.
namespace reble {

void account_for_refresh(const Workspace& workspace, const std::string& base,
                         const RunOutcome& outcome);
// For a refresh that ended before it had an outcome.
void account_for_refresh(const Workspace& workspace, const std::string& base, const Error& error);

}  // namespace reble
