#pragma once

#include <format>

#include "branching/lifecycle.h"
#include "iceberg/scan.h"
#include "support_checkout.h"

namespace reble::test {

// By model: "skipped", "full" or "incremental".
using Modes = std::map<std::string, std::string>;

class Shortcuts : public testing::Test {
 protected:
  // Throws the run's first error.
  Modes run(const std::string& changeset, const Selection& selection = {}) {
    const RunOutcome outcome = checkout.try_run(changeset, selection);
    if (!outcome.errors.empty()) throw Error(outcome.errors.front());
    Modes modes;
    for (const ModelResult& result : outcome.results) {
      modes[result.model->name] = result.ran ? result.mode() : "skipped";
      reasons[result.model->name] = result.explanation();
    }
    return modes;
  }

  Modes refresh() { return run("main", {.refresh = true}); }

  std::set<std::string> files(const std::string& table, std::string_view ref = kMain) {
    std::set<std::string> paths;
    for (const ScanTask& task : plan_scan(lake.storage, lake.state(table, ref)).tasks)
      paths.insert(task.file.path);
    return paths;
  }

  // Takes out of a table the file that its nth append added, as a delete by partition does.
  void drop_file(const std::string& table, size_t index) {
    const TableState state = lake.state(table);
    const std::string path = plan_scan(lake.storage, state).tasks.at(index).file.path;
    commit_with_retry(lake.direct(), [&](Transaction& transaction) {
      const Snapshot head = transaction.add_snapshot(
          *state.table,
          {.parent_id = state.snapshot_id, .removed = {path}, .schema_id = state.schema_id});
      transaction.move_branch(*state.table, kMain, head.id);
    });
  }

  // On a branch that is then thrown away, so that main keeps what the shortcuts left.
  void expect_main_as_if_forced() {
    checkout.run("forced", {.force = true});
    for (const auto& [name, sql] : checkout.files) {
      EXPECT_EQ(lake.rows(name), lake.rows(name, "forced")) << sql;
      EXPECT_EQ(lake.columns(name), lake.columns(name, "forced")) << sql;
    }
    discard_branch(checkout.workspace(), "forced");
  }

  TestWarehouse lake;
  Checkout checkout{lake};
  std::map<std::string, std::string> reasons;
};

}  // namespace reble::test
