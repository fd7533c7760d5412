#pragma once

#include "migrations/attempt_progress.h"

// Committing a draft: in one transaction, or table by table in a way that another run can finish.
namespace reble {

// Thrown when a table changed after it was drafted. The revision must then be drafted again.
class Outdated : public Error {
 public:
  explicit Outdated(const std::string& what)
      : Error(Error(what, "run the command again").as(kConcurrentError)) {}
};

// Adds every table's change to one transaction. Only for a draft without moves.
void add_changes(Transaction& transaction, Draft& draft, const Marker& marker);

struct StepwiseCommit {
  Marker marker;
  // Runs before each step. It throws to stop, and may add requirements to the step's commit.
  std::function<void(Transaction&)> before_each = [](Transaction& /*transaction*/) {};
  // Tables whose rows have changed since an earlier run drafted them.
  std::set<TableName> written_since;
  // Goes on although a copy that the revision made lacks rows which its source got afterwards.
  bool accept_missed_rows = false;
};

// Throws what `commit_in_steps` would stop at, while no further step has been taken.
void check_steps(Draft& draft, const StepwiseCommit& how);
// The tables' changes, and then the moves. Skips what is done already.
void commit_in_steps(Draft& draft, const StepwiseCommit& how);

// Runs `commit`, and then spares these tables' files if it succeeded or may have.
void keeping_files(const std::vector<DraftTable*>& tables, const std::function<void()>& commit);

}  // namespace reble
