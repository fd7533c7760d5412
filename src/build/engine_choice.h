#pragma once

#include "build/site.h"

namespace reble {

// The command's flag, else compute_policy.prefer.
inline EngineKind usual_engine(const EngineOptions& options) {
  return options.chosen.value_or(options.preferred);
}

inline EngineKind engine_to_build(const EngineOptions& options, const Model& model) {
  return model.engine.value_or(usual_engine(options));
}

// For a diff or a check: the command's flag, else Spark if any of the tables belongs there.
EngineKind engine_to_read(const BuildSite& site, const BranchView& view,
                          std::span<const TableName> tables);

}  // namespace reble
