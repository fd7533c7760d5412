#pragma once

#include <set>

#include "catalog/catalog.h"

namespace reble {

struct SettledCommit {
  CommitResult result;
  // After a conflict: the tables that a server committed all the same, against its word.
  std::set<TableName> landed;
  // A copy went unanswered, and may have landed and been undone since. Its files must stay.
  bool left_doubt = false;
};

// Commits, and finds out what became of a commit whose answer was lost or cannot be trusted. It is
// sent again only while the tables show that it has not landed and its requirements still hold, so
// that at most one copy can. The outcome stays unknown only if the catalog does not recover.
SettledCommit commit_and_settle(Catalog& catalog, const Changes& changes);

// Whether the table has what the change would give it, even with later commits on top.
bool has_landed(const TableMetadata* table, const Change& change);

}  // namespace reble
