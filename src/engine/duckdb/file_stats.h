#pragma once

#include "iceberg/manifest.h"

namespace reble::duck {

// The counts and bounds in one row of COPY … (RETURN_STATS), as far as the table's metrics
// settings want them. Throws Error for an infinite date or timestamp, which Iceberg lacks.
DataFile describe_written_file(const Json& row, const Schema& schema, const Properties& properties);

}  // namespace reble::duck
