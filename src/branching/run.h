#pragma once

#include "branching/change_set.h"
#include "branching/promote.h"
#include "branching/scope.h"

namespace reble {

// What a run would do. Holds the view of the catalog that it was planned on.
class RunPlan {
 public:
  RunPlan(const Workspace& workspace, ChangeSet given_changeset, Selection given_selection);

  // Why what it builds may not be published, as far as metadata tells.
  [[nodiscard]] std::vector<Error> refusals(const Workspace& workspace) const;

  ChangeSet changeset;
  Selection selection;
  CatalogView catalog;
  Target target;  // For the base, the run builds on a branch of its own and promotes that.

  BranchView view;
  Scope scope;
};

struct RunOutcome {
  std::string run_id;
  // These are the plan's, unless the run had to wait for another, which may have done the work.
  std::string branch;
  Scope scope;
  Rehearsal rehearsal;

  std::vector<ModelResult> results;
  std::optional<Promotion> promotion;
  CheckResults checks;
  std::vector<Error> errors;
  Faults breaches;  // Of expectations.
  Faults faults;  // On the base: the models that stood in the way, or that --keep-going held back.
};

// A model's failure, with a hint to pull where the checkout is behind the base.
Error explained(const Workspace& workspace, const BranchView& view, const Model& model,
                const Error& error);

// The base that this run would refresh. Empty if it is no refresh, or one on a branch.
std::string refreshed_base(const BranchSettings& settings, const ChangeSet& changeset,
                           const Selection& selection);

RunOutcome run(const Workspace& workspace, const RunPlan& planned);

}  // namespace reble
