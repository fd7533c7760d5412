#include "branching/run_expectations.h"

#include <format>

namespace reble {

Faults judge_expectations(const Workspace& workspace, const BranchView& view,
                          const ModelList& models, const std::vector<Expectation>& expectations,
                          const Leniency& leniency) {
  if (expectations.empty()) return {};
  Baseline baseline(workspace, view);
  const BranchDiffOptions options{.baseline = &baseline, .sample_limit = 0, .leniency = leniency};
  Faults faults;
  for (const Model* model : models) {
    std::vector<Expectation> due = expectations;
    std::erase_if(due, [&](const Expectation& expectation) {
      return !expectation.applies_to(workspace.project(), model->table);
    });
    if (due.empty() || !view.has_built(model->table)) continue;
    const auto add = [&](const Expectation& expectation, const std::string& breach) {
      if (!breach.empty())
        faults.push_back(
            {model, Fault::Cause::Expectation, std::format("{}: {}", expectation.text, breach)});
    };
    try {
      const TableDiff diff = std::ranges::all_of(due, &Expectation::only_counts_rows)
                                 ? TableDiff{.table = model->table}
                                 : diff_branch_table(workspace, view, model->table, options);
      for (const Expectation& expectation : due)
        add(expectation, find_breach(workspace, view, expectation, diff, options));
    } catch (const Error& error) {
      if (error.code() != Exit::Failure && error.code() != Exit::MissingKey) throw;
      workspace.report.warn(std::format("no diff of {}: {}", model->name, error.what()));
      add(due.front(), "its rows could not be compared");
    }
  }
  return faults;
}

Error not_as_expected(const Faults& faults) {
  Strings lines{"the changes are not as expected"};
  for (const Fault& fault : faults)
    lines.push_back(std::format("{}: {}", fault.model->name, fault.reason));
  return {
      Exit::Blocked, join(lines, "\n  "),
      "mend the model or its input; or, if the change is right, run again without that --expect"};
}

}  // namespace reble
