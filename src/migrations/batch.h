#pragma once

#include "migrations/standing.h"
#include "publish/rehearsal.h"

namespace reble {

// Revisions that change only metadata, worked out in full so that they can be committed together
// with other tables, by a machine that lacks their files.
struct Batch {
  Rehearsal rehearsal;
  std::string stored;
};

// Has no effects, unless `for_commit`: then a new table gets its namespace and location.
// Throws Error with Exit::Blocked for a revision that must be migrated by itself.
Batch draft_upgrades(const Migrator& migrator, const Records& records, std::vector<Step> steps,
                     bool for_commit);

// The derived inverse of what is still applied of a stored batch, which may be nothing.
// Throws Error with Exit::Blocked where there is none.
Batch draft_inverse(const Migrator& migrator, const Records& records, const std::string& stored);

}  // namespace reble
