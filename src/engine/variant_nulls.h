#pragma once

#include "engine/duckdb_session.h"

namespace reble {

// DuckDB reads a variant that is JSON's null as SQL's NULL. Throws Error if one of the scan's files
// has such a value, since writing its rows again would change it.
void refuse_variant_nulls(DuckDbSession& session, Storage& storage, const Scan& scan);

}  // namespace reble
