#pragma once

#include "migrations/ledger.h"

// Committing a draft: in one transaction, or table by table in a way that another run can finish.
namespace reble {

// Thrown when a table changed after it was drafted. The revision must then be drafted again.
class Outdated : public Error {
 public:
  explicit Outdated(const std::string& what)
      : Error(Error(what, "run the command again").as(kConcurrentError)) {}
};

// The table property that says which attempt at which revision changed it last.
struct Marker {
  std::string key;  // Empty: tables are not marked.
  std::string value;

  [[nodiscard]] bool is_on(const TablePtr& table) const {
    return table && !key.empty() && property(table->metadata.properties, key) == value;
  }
};

Marker marker_of(const OpenAttempt& attempt, const std::string& space);

struct AttemptProgress {
  // The attempt's tables as it found them, if it has changed them; the others as they are now.
  TableOverlay overlay;
  std::set<TableName> done;  // By the names that they had.
  std::set<TableName> created;
  bool any = false;
};

AttemptProgress progress_of(const Warehouse& warehouse, const OpenAttempt& attempt,
                            const Marker& marker);
std::vector<OpenAttempt::Table> tables_before(Draft& draft);

// Adds every table's change to one transaction. Only for a draft without moves.
void add_changes(Transaction& transaction, Draft& draft, const Marker& marker);
// One commit for each table, then the moves, then the new tables. Skips what is done already.
// `before_each` runs before each of them, and throws to stop.
void commit_in_steps(Draft& draft, const Marker& marker, const std::function<void()>& before_each);
// Runs `commit`, and then spares these tables' files if it succeeded or may have.
void keeping_files(const std::vector<DraftTable*>& tables, const std::function<void()>& commit);

}  // namespace reble
