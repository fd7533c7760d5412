#pragma once

#include "maintenance/upkeep.h"

namespace reble {

// From metadata alone: counts, a histogram of file sizes, forgotten refs, and what would help.
Json table_health(Upkeep& upkeep, const TableName& name, int64_t small_file_bytes);

}  // namespace reble
