#pragma once

#include "branching/change_set.h"
#include "branching/executor.h"
#include "branching/promote.h"

namespace reble {

// What a run would do. Holds the view of the catalog that it was planned on.
class RunPlan {
 public:
  RunPlan(const Workspace& workspace, const ChangeSet& changeset, Selection selection);

  CatalogView catalog;
  Target target;
  bool publishes;  // The run is for main: it builds on a branch of its own and promotes that.
  BranchView view;
  Scope scope;
};

struct RunOutcome {
  std::string run_id;
  std::vector<ModelResult> results;
  std::optional<Promotion> promotion;
  std::vector<Error> errors;
};

RunOutcome run(const Workspace& workspace, const RunPlan& plan);

}  // namespace reble
