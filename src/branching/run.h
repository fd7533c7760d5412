#pragma once

#include "branching/change_set.h"
#include "branching/executor.h"
#include "branching/promote.h"

namespace reble {

// What a run would do. Holds the view of the catalog that it was planned on.
class RunPlan {
 public:
  RunPlan(const Workspace& workspace, ChangeSet given_changeset, Selection given_selection);

  ChangeSet changeset;
  Selection selection;
  CatalogView catalog;
  Target target;  // For the base, the run builds on a branch of its own and promotes that.

  BranchView view;
  Scope scope;
};

struct RunOutcome {
  std::string run_id;
  std::vector<ModelResult> results;
  std::optional<Promotion> promotion;
  CheckResults checks;
  std::vector<Error> errors;
};

// Replaces the plan if it had to wait for another run, which may have done the work.
RunOutcome run(const Workspace& workspace, std::unique_ptr<const RunPlan>& current);

}  // namespace reble
