#pragma once

#include "engine/duckdb_session.h"

namespace reble::duck {

// While DuckDB fills a table, each thread holds half a megabyte for each column, and cannot spill.
inline constexpr size_t kWidestPlainTable = 400;

// Keeps wider rows: the columns of one type are stored as one list, and a view takes them apart.
void keep_packed(DuckDbSession& session, const std::string& name, const std::string& select);

}  // namespace reble::duck
