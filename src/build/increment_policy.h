#pragma once

#include "project/model.h"

namespace reble {

// What a project and a command say about increments.
struct IncrementPolicy {
  IncrementUse usual = IncrementUse::Auto;
  std::optional<IncrementUse> chosen;  // For this command, whatever a model says.
  bool verifies = false;
  // A model whose inputs and table have fewer values is built in less time than it takes to plan.
  int64_t least_values = 1'000'000;

  // A job on a cluster takes seconds to start, and an increment has several.
  [[nodiscard]] int64_t least_values_on(EngineKind engine) const {
    return abilities_of(engine).is_embedded ? least_values : least_values * 1000;
  }

  [[nodiscard]] IncrementUse use_for(const Model& model) const {
    return chosen.value_or(model.incremental.value_or(
        model.kind == ModelKind::Incremental ? IncrementUse::Always : usual));
  }
};

}  // namespace reble
