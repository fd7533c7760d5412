#pragma once

#include "engine/duckdb_session.h"

namespace reble {

// About how many of the scan's rows are in row groups that the filter cannot rule out. Only costs
// may rely on it. The filter has ranges and equalities, as ValueRange makes them.
int64_t rows_to_read(DuckDbSession& session, const Scan& scan, const Filter& filter);

}  // namespace reble
