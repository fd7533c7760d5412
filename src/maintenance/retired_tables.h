#pragma once

#include "maintenance/upkeep.h"

namespace reble {

// Drops the project's retired tables that revert no longer has to bring back, and deletes their
// files. Returns their names.
std::vector<TableName> free_retired_tables(Upkeep& upkeep);

}  // namespace reble
