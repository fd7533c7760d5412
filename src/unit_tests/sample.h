#pragma once

#include "unit_tests/input_columns.h"

namespace reble {

struct InputSample {
  TableName table;
  Fields columns;          // Those that the model reads.
  std::vector<Json> rows;  // Arrays.
};

// A few rows of each of the model's inputs, as the branch sees them. Rows that the query joins
// match, and where some rows can reach its result, some of these do. Its own table stays empty.
// `interval` is for a model of the kind by_time.
std::vector<InputSample> sample_inputs(const BuildSite& site, const BranchView& view,
                                       const Model& model, TimeRange interval);

}  // namespace reble
