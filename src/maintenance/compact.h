#pragma once

#include "maintenance/compaction_plan.h"
#include "maintenance/upkeep.h"

namespace reble {

// Rewrites main's small files and those with deletes, and merges its manifests. Rows stay as they
// are, also when others write meanwhile.
Json compact_table(Upkeep& upkeep, const TableName& name, const CompactOptions& options);

}  // namespace reble
