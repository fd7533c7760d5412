#pragma once

#include "branching/workspace.h"
#include "commands/config_tree.h"

namespace reble {

// The keys tolerance, ignore_columns and models, under diff.
void read_diff_leniency(ConfigTree& tree, BranchSettings& settings);

}  // namespace reble
