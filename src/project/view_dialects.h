#pragma once

#include "catalog/view.h"
#include "engine/engine.h"

namespace reble {

// The view's own SQL for DuckDB, or else the first of its others that can be translated with only
// tested constructs. Throws Error with Exit::BadModel, naming the view and its dialects.
// Thread-safe.
std::string view_in_duckdb_sql(Engine& engine, const View& view);

}  // namespace reble
