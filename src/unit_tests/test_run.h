#pragma once

#include "unit_tests/test_plan.h"

namespace reble {

struct UnitTestResult {
  std::string name;
  std::string model;  // As the project names it, if it has it.
  std::string description;
  std::string file;
  std::string place;
  // Objects with the columns that are compared, in the order of their values.
  std::vector<Json> missing;
  std::vector<Json> unexpected;
  std::optional<Error> error;  // Why it could not be run.
  bool is_skipped = false;
  int64_t duration_ms = 0;

  [[nodiscard]] bool blocks() const { return error || !missing.empty() || !unexpected.empty(); }
  [[nodiscard]] const char* status() const {
    if (is_skipped) return "skipped";
    if (error) return "error";
    return blocks() ? "failed" : "passed";
  }
  // "1 missing row and 2 unexpected rows", or the error.
  [[nodiscard]] std::string problem() const;
};

using UnitTestResults = std::vector<UnitTestResult>;

// In the order of the tests. They run on DuckDB, several at a time, and read no table.
UnitTestResults run_unit_tests(const BuildSite& site, const BranchView& view,
                               const std::vector<UnitTest>& tests);

// All that the model gives on the test's inputs, whatever the test expects.
GivenTable output_of(const BuildSite& site, const TestPlan& plan);

}  // namespace reble
