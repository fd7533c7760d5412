#pragma once

#include "iceberg/scan.h"

namespace reble {

// Whether marking rows as deleted is better than writing their file again, when so many more go.
bool is_worth_marking(const TableMetadata& table, const Scan& scan, const ScanTask& task,
                      int64_t lost);

}  // namespace reble
