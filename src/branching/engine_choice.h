#pragma once

#include "branching/workspace.h"

namespace reble {

// The model's header, else the command's flag, else compute_policy.prefer.
EngineKind engine_to_build(const Workspace& workspace, const BranchView& view, const Model& model);

// For a diff or a check: the command's flag, else Spark if any of the tables belongs there.
EngineKind engine_to_read(const Workspace& workspace, const BranchView& view,
                          std::span<const TableName> tables);

}  // namespace reble
