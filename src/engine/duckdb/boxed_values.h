#pragma once

#include <duckdb.h>

#include "base/json.h"

// Values whose layout DuckDB's C interface does not show.
namespace reble::duck {

// What JSON has no type for, such as a date or a decimal, becomes a string.
Json variant_at(duckdb_vector vector, size_t row);
// As well-known text.
std::string geometry_at(duckdb_vector vector, size_t row);

}  // namespace reble::duck
