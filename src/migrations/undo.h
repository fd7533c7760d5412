#pragma once

#include "migrations/draft.h"

// The inverse of a revision, derived from what it really changed. The stored form is described in
// docs/internals/formats.md.
namespace reble {

// Null for a table that the draft leaves as it was.
Json undo_record(DraftTable& table);

// Drafts the inverse of a list of such records. Throws Error where there is none, and where a
// dropped column's values are gone or a new table has got rows, unless `accept_lost_values`.
void apply_undo(Draft& draft, const Json& records, bool accept_lost_values);

// The columns that the records dropped from tables that are still there.
std::vector<DroppedColumn> dropped_columns(Draft& draft, const Json& records);
// Throws Error, or warns, if a written downgrade has brought one of them back without its values.
void check_revived_columns(Draft& draft, bool accept_lost_values);

}  // namespace reble
