#pragma once

#include "engine/engine.h"

namespace reble {

// How much larger rows are in DuckDB's hands than in compressed Parquet, as a rule of thumb.
inline constexpr int64_t kParquetExpansion = 4;

// In bytes: DuckDB's memory limit, and what it may spill to disk.
int64_t duckdb_room(Engine& engine);

}  // namespace reble
