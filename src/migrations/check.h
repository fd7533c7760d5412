#pragma once

#include "migrations/generate/contract.h"
#include "migrations/standing.h"

namespace reble {

// All that should stop a merge: problems with the files, pending revisions that cannot run, and
// tables that differ from the history or, once the pending revisions have run, from a contract.
std::vector<Problem> check_migrations(const Migrator& migrator, const Standing& standing,
                                      const std::vector<Contract>& contracts);

}  // namespace reble
