#pragma once

#include <functional>

#include "diff/table_diff.h"

namespace reble {

// Lets a diff of a large table serve the commands that follow it.
struct DiffCache {
  std::filesystem::path folder;  // Empty: nothing is kept.
  // A diff that is asked for its summary takes this many samples at least, for later ones.
  int64_t usual_samples = 0;
  int64_t least_rows = 100'000;
};

// Text that only a state with the same columns and rows has.
std::string identity_of(const TableState& state);

// What `compute` gives for these options, unless a diff was kept that answers them too. `before`
// gives text that stands for the old side, as its identity does, or none if there is no such text.
TableDiff diff_once(const DiffCache& cache, const EngineOptions& engines,
                    const std::function<std::string()>& before, const TableState& after,
                    const DiffOptions& options,
                    const std::function<TableDiff(const DiffOptions&)>& compute);

}  // namespace reble
