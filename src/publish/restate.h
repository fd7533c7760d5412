#pragma once

#include "catalog/transaction.h"

namespace reble {

// Whether the build marks rows as deleted in files that the base has since rearranged. It must then
// be done again, since it cannot be restated.
bool has_lost_footing(const TableState& built, const TableState& base);

// Adds a snapshot with the rows of `built` on top of `parent`, under no ref yet, and with these
// further files added and removed. It writes only metadata, unless `built` has files that `parent`
// lacks and that expiry might take.
Snapshot restate(Transaction& transaction, Storage& storage, const TableState& built,
                 SnapshotId parent, Properties summary, std::span<const DataFile> added = {},
                 const std::set<std::string>& removed = {});

}  // namespace reble
