#pragma once

#include "project/model.h"
#include "publish/descriptions.h"
#include "publish/state.h"

namespace reble {

// Taking one published table back, for an abort or a revert. The ref moves back and no snapshot is
// added, since Java's expiry deletes a file that an ancestor removed.

bool is_published(const TablePtr& table, const JournalEntry& entry, const std::string& base_ref);

// The change that would bring the table, as it is now, back.
Change undoing(const TableMetadata& table, const std::string& base_ref,
               const Descriptions& descriptions = {});
SnapshotId head_before(const JournalEntry& entry);

// Why the table can no longer be as it was before the entry, whatever it is now; else empty.
std::string why_earlier_state_is_gone(const TableMetadata& table, const JournalEntry& entry);
// Why going back from a published entry would lose something, or cannot be done; else empty.
std::string why_not_restorable(const TablePtr& table, const JournalEntry& entry,
                               const std::string& base_ref);
// Adds that commit, unless there is such a reason. It also sets the properties `noted`.
bool restore(Transaction& transaction, const TablePtr& table, const JournalEntry& entry,
             const std::string& base_ref, const Properties& noted = {});

// The property by which a table remembers that the published entry's SQL was reverted. Empty if
// the entry changed no SQL.
Properties reverted_properties(const TableMetadata& table, const JournalEntry& entry,
                               const std::string& base_ref);
bool was_reverted(const TableMetadata& table, const ModelVersion& version,
                  const std::string& base_ref);

}  // namespace reble
