#pragma once

#include "branching/build.h"
#include "migrations/preview.h"

namespace reble {

struct BrokenModel {
  const Model* model = nullptr;
  Error error;
  Strings revisions;  // Those that change a table from which it descends.
};

// The checkout's models that bind to main's tables, and would not once the revisions are applied.
std::vector<BrokenModel> find_broken_models(const Workspace& workspace, const Preview& preview);

}  // namespace reble
