#pragma once

#include "branching/workspace.h"

namespace reble {

struct CheckResult {
  std::string model;  // For a file, the first model that it reads, if any.
  Check check;
  int64_t failing_rows = 0;
  Json samples = Json::array();
  std::string problem;                   // Why it could not be run.
  std::set<TableName> tables;            // Those that its query for bad rows read, if that was run.
  std::optional<bool> is_within_limits;  // For a check that has limits of its own.

  [[nodiscard]] bool passed() const {
    return is_within_limits.value_or(failing_rows == 0) && problem.empty();
  }
  [[nodiscard]] bool blocks() const { return !passed() && !check.is_warning; }
  [[nodiscard]] const char* status() const {
    if (passed()) return "passed";
    if (check.is_warning) return "warning";
    return problem.empty() ? "failed" : "error";
  }
  // "models/orders.sql:2: not_null(id) fails for 3 rows"
  [[nodiscard]] std::string summary() const;
};

using CheckResults = std::vector<CheckResult>;

// Runs the checks that read any of these tables, or else all, on exactly the snapshots of the view.
// Warns of those that fail and do not block.
CheckResults run_checks(const Workspace& workspace, const BranchView& view,
                        const std::optional<std::set<TableName>>& tables);

// The same for a change to these tables: the checks that read them or what their models read and,
// with `edited_too`, those that no promote has seen, and the unit tests that are due.
CheckResults run_gating_checks(const Workspace& workspace, const BranchView& view,
                               const std::set<TableName>& changed, bool edited_too = true);
// For State::note_checks: one for each file of checks, each model that has any, and each unit test.
Strings hashes_of_checks(const Workspace& workspace);

// The tables that the branch has built or migrates.
std::set<TableName> changed_tables(const BranchView& view);

// With Exit::Blocked and sample rows, if any check blocks.
std::optional<Error> failure_of(const CheckResults& results, const std::string& hint);

Json to_json(const CheckResults& results);

}  // namespace reble
