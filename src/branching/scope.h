#pragma once

#include "branching/drift.h"
#include "branching/expectation.h"
#include "branching/workspace.h"
#include "build/executor.h"

namespace reble {

struct Selection {
  Strings models;
  std::optional<int64_t> depth;
  bool refresh = false;
  bool force = false;
  bool keep_sql = false;  // The nightly refresh: new and edited models stay out.
  Strings excluded;
  bool keep_going = false;
  bool without_migrations = false;
  Strings full_refresh;
  std::optional<TimeRange> restate;
  std::vector<Expectation> expectations;
  Leniency leniency;
  // --select: these models, by name, and no others. Unlike `models`, it overrides no refusal.
  std::optional<std::set<std::string>> only;

  [[nodiscard]] bool picks_models() const { return !models.empty() || only; }
};

// What a run takes on. Each list has parents first.
struct Scope : BuildOrder {
  // These two together are its `models`.
  ModelList edited;
  ModelList downstream;
  ModelList stale_by_depth;                // Or by --exclude.
  ModelList left_out;                      // By `keep_sql`.
  std::map<TableName, std::string> named;  // As in BranchRecord.
  std::map<TableName, StepOrder> orders;   // Those that this run adds to the branch's.
  Departures departures;                   // All that the branch has after this run.
  std::set<TableName> pinned;              // Read, and not built by this branch.

  [[nodiscard]] std::set<TableName> tables() const;
};

// Plans from metadata, with no effects. Throws Error for an unknown model or a missing input.
Scope plan_scope(const Workspace& workspace, const BranchView& view, const Selection& selection);

}  // namespace reble
