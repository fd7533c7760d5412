#pragma once

#include "branching/workspace.h"
#include "publish/refresh_failure.h"

// How a base stands to its inputs, from metadata alone. `base` is the view of that base.
namespace reble {

struct Lag {
  const Model* model = nullptr;
  std::string reason;
  std::optional<int64_t> since_ms;  // Not known for a file, the date or a change of columns.
};

// The published models that lack a change of an input, or descend from one that does. Parents
// first.
std::vector<Lag> models_behind(const Workspace& workspace, const BranchView& base);

struct RefreshTrouble {
  RefreshFailure failure;
  bool was_cut_off = false;  // Its time is then that of its start.
};

// The newer of the stored failure and a run that was killed, which leaves only its branch behind.
std::optional<RefreshTrouble> last_failed_refresh(const Workspace& workspace,
                                                  const BranchView& base);

// Whether a run for the base is under way.
bool is_being_refreshed(const Workspace& workspace, const BranchView& base);

}  // namespace reble
