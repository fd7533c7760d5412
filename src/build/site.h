#pragma once

#include "base/report.h"
#include "project/sources.h"
#include "publish/branch_view.h"

namespace reble {

// What building a model takes, besides a branch.
struct BuildSite {
  Warehouse warehouse;
  Engine& engine;
  ProjectSources& sources;
  Report& report;

  [[nodiscard]] const Project& project() const { return sources.project(); }
  [[nodiscard]] GitBaseline& git() const { return sources.git(); }
};

}  // namespace reble
