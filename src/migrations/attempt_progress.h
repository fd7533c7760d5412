#pragma once

#include "migrations/ledger.h"

// What is noted before a revision is committed in steps, and how a later run reads its progress.
namespace reble {

// The table property that says which attempt at which revision changed it last.
struct Marker {
  std::string key;  // Empty: tables are not marked.
  std::string value;

  [[nodiscard]] bool is_on(const TablePtr& table) const {
    return table && !key.empty() && property(table->metadata.properties, key) == value;
  }
};

Marker marker_of(const OpenAttempt& attempt, const std::string& space);

std::vector<OpenAttempt::Table> tables_before(Draft& draft);

struct AttemptProgress {
  // The attempt's tables as it found them, if it has changed them; the others as they are now.
  TableOverlay overlay;
  std::set<TableName> done;  // By the names that they had.
  std::set<TableName> created;
  std::set<TableName> written_since;     // Not done, and another writer has changed their rows.
  std::map<size_t, Snapshot> snapshots;  // The committed ones among the attempt's `snapshot_ids`.
  bool any = false;
};

AttemptProgress progress_of(const Warehouse& warehouse, const OpenAttempt& attempt,
                            const Marker& marker);

}  // namespace reble
