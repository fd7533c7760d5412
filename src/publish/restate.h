#pragma once

#include "catalog/transaction.h"

namespace reble {

// Adds a snapshot with the rows of `built` on top of `parent`, under no ref yet. It writes only
// metadata, unless `built` kept files of an earlier snapshot that `parent` no longer has.
Snapshot restate(Transaction& transaction, Storage& storage, const TableState& built,
                 SnapshotId parent, Properties summary);

}  // namespace reble
