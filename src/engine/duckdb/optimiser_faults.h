#pragma once

#include "engine/duckdb/database.h"

namespace reble::duck {

// Turns off each of DuckDB's optimisers that could give this query wrong rows. They can be turned
// off only for all connections, so they stay off.
void avoid_optimiser_faults(Connection& connection, std::string_view query);
// The same for those that any query may meet.
void avoid_optimiser_faults(Connection& connection);

}  // namespace reble::duck
