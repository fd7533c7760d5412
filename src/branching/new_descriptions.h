#pragma once

#include "branching/workspace.h"

// Descriptions shape no row, so those of a checkout that is behind stop no run. They are left out.
namespace reble {

// Whether the model's descriptions are not those that the branch has.
bool has_other_descriptions(const BranchView& view, const Model& model);

// Whether to publish them would undo some that the checkout has not seen, or repeat reverted ones.
bool has_outdated_descriptions(const Workspace& workspace, const BranchView& view,
                               const Model& model);

// The models with unchanged SQL whose descriptions a run would write.
ModelList newly_described(const Workspace& workspace, const BranchView& view);

// Whether the branch has changed the model's descriptions, and so has the base since it began.
bool descriptions_collide(const Workspace& workspace, const BranchView& view, const Model& model);

}  // namespace reble
