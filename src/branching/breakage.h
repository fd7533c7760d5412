#pragma once

#include "branching/workspace.h"
#include "build/binding.h"
#include "migrations/preview.h"

// The published models that a change of columns would break, whether or not the checkout has them.
namespace reble {

struct BrokenModel {
  std::string name;
  std::string file;  // Empty if the checkout lacks it, or has other SQL for it.
  std::string reason;
  Strings causes;  // The revisions or tables that change something from which it descends.
};

// Those that bind to main's tables, and would not once the revisions are applied.
std::vector<BrokenModel> find_broken_models(const Workspace& workspace, const Preview& preview);

// The other published models that would break with the tables that the view has changed.
std::vector<BrokenModel> models_broken_by(const Workspace& workspace, const BranchView& view,
                                          const std::set<TableName>& published);

// The error for publishing the tables that the view has changed, if that breaks any other model.
std::optional<Error> broken_by_promote(const Workspace& workspace, const BranchView& view,
                                       const std::set<TableName>& published);

}  // namespace reble
