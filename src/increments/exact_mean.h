#pragma once

#include "engine/duckdb_session.h"

namespace reble {

// Of an exact sum and a count: to the last bit what DuckDB's avg gives for the values themselves.
inline constexpr const char* kExactMean = "__reble_mean";

void define_exact_mean(DuckDbSession& session);

}  // namespace reble
