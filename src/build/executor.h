#pragma once

#include "build/build_model.h"

namespace reble {

// Which models to build, and how.
struct BuildOrder {
  ModelList models;  // Parents first.
  Demand demand;     // Of each.
  std::map<const Model*, Reason> insisted_on;
  // After a failure no further model starts, or with this none that descends from it.
  bool keep_going = false;
  std::map<const Model*, Descriptions> descriptions;
  std::set<const Model*> only_described;

  [[nodiscard]] Demand demand_of(const Model& model) const;
};

// Builds up to `parallel` large models at a time, where the graph allows. Results come in the
// order's order, for the models reached.
std::vector<ModelResult> execute(const BuildSite& site, const BranchView& view,
                                 const BuildOrder& order, const RunIdentity& run, size_t parallel);

}  // namespace reble
