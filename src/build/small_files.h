#pragma once

#include "iceberg/scan.h"

namespace reble {

// The files that an increment writes again as one, so that a table does not gain one every night.
// Only files of like size go together, so a row is written again a few times at most.
std::vector<ScanTask> files_to_fold(const Scan& table);

}  // namespace reble
