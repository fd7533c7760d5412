#include "branching/run_expectations.h"

#include <format>

#include "diff/remainder.h"

namespace reble {
namespace {

// As if every row were replaced, which takes the manifests and no comparison.
TableDiff row_counts(const Workspace& workspace, const BranchView& view, const TableName& table) {
  const auto rows_of = [&](const TableState& state) -> int64_t {
    if (state.snapshot() == nullptr) return 0;
    Storage& storage = workspace.warehouse.storage;
    return counted_scan(workspace.engine, storage, plan_scan(storage, state)).rows;
  };
  TableDiff counts{.table = table};
  counts.removed = rows_of(view.base(table));
  counts.added = counts.rows_after = rows_of(view.read(table));
  return counts;
}

TableDiff diff_to_judge(const Workspace& workspace, const BranchView& view, const TableName& table,
                        const std::vector<Expectation>& expectations, const Leniency& leniency) {
  BranchDiffOptions options{.sample_limit = 0, .leniency = leniency};
  if (view.record().transient) {
    if (std::ranges::all_of(expectations, &Expectation::only_counts_rows))
      return row_counts(workspace, view, table);
    options.against = view.record().base_ref;
  }
  return diff_branch_table(workspace, view, table, options);
}

}  // namespace

Faults judge_expectations(const Workspace& workspace, const BranchView& view,
                          const ModelList& models, const std::vector<Expectation>& expectations,
                          const Leniency& leniency) {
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
      const TableDiff diff = diff_to_judge(workspace, view, model->table, due, leniency);
      for (const Expectation& expectation : due)
        add(expectation, find_breach(workspace, view, expectation, diff, leniency));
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
