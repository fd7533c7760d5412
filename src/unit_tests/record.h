#pragma once

#include "unit_tests/test_run.h"

namespace reble {

struct RecordedTest {
  std::string name;
  std::string file;  // From the project's folder.
  std::vector<std::pair<std::string, size_t>> given_rows;
  size_t expected_rows = 0;
};

// Drafts a test from a sample of the model's inputs, checks that it passes, and writes it to a file
// that did not exist.
RecordedTest record_unit_test(const BuildSite& site, const BranchView& view, const Model& model,
                              const TestFolder& folder);

}  // namespace reble
