#pragma once

#include "migrations/draft_commit.h"
#include "migrations/standing.h"

namespace reble {

struct StepResult {
  std::string version;
  std::string description;
  bool atomic = true;  // False: it used PyIceberg directly.
  std::vector<TableChanges> tables;
};

// Holds a namespace's lease, and makes every change to its tables and records.
class Applier {
 public:
  // Waits for the lease.
  Applier(const Migrator& migrator, History& history);

  // Also notes what the history is now, so that a change by another tool is noticed.
  Records records();
  // Runs the step, or finishes it. A failed upgrade is recorded as such, and the error rethrown.
  StepResult run(const Step& step);
  void stamp(const std::vector<Step>& steps);
  // Makes these files, as they are now, the ones that were applied.
  void accept_edits(const std::vector<Revision>& revisions);
  // For an attempt that lacks only its record beside the history.
  void close(const OpenAttempt& attempt);

 private:
  using Edit = std::function<void(Transaction&, Records&)>;

  void edit(const Edit& change);
  StepwiseCommit stepwise(const OpenAttempt& open);
  bool succeeded_anyway(const OpenAttempt& open);
  StepResult attempt(const Step& step, OpenAttempt& open);
  void commit(const Step& step, OpenAttempt& open, Draft& draft, const AttemptProgress& progress);
  void record_success(Transaction& transaction, Records& records, const Step& step,
                      const OpenAttempt& open);
  void close_in(Records& records, const OpenAttempt& attempt) const;
  void record_failure(const Step& step, const OpenAttempt& open, const Error& error);
  void write_rows(Transaction& transaction, Records& records, const std::vector<HistoryRow>& rows);
  LiveAccess live_access(OpenAttempt& open, StepResult& result);

  const Migrator& migrator_;
  History& history_;
  Lease lease_;
  HistoryRows expected_;
  HistoryRows last_written_;
};

}  // namespace reble
