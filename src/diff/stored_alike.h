#pragma once

#include <set>

#include "engine/duckdb_session.h"

namespace reble {

// The columns, named as in `after`, that both scans store in the very same bytes. Counted through
// the files in their order, the rows of one number then have equal values. Nothing is decoded.
std::set<std::string> columns_stored_alike(DuckDbSession& session, const Scan& before,
                                           const Scan& after);

}  // namespace reble
