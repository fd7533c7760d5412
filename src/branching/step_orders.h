#pragma once

#include "branching/scope.h"

namespace reble {

// What --full-refresh and --restate ask of each table. Throws Error with Exit::Usage where they
// name nothing that they could apply to.
std::map<TableName, StepOrder> orders_in(const Project& project, const Selection& selection);

}  // namespace reble
