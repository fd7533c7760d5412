#pragma once

#include "base/report.h"
#include "build/increment_policy.h"
#include "project/sources.h"
#include "publish/branch_view.h"

namespace reble {

// What building a model takes, besides a branch.
struct BuildSite {
  Warehouse warehouse;
  Engine& engine;
  ProjectSources& sources;
  Report& report;
  IncrementPolicy increments;

  // By which provenance tells this project from others in the same catalog.
  [[nodiscard]] const std::string& project_name() const {
    return project().names().default_space();
  }
  [[nodiscard]] const Project& project() const { return sources.project(); }
  [[nodiscard]] GitBaseline& git() const { return sources.git(); }
};

}  // namespace reble
