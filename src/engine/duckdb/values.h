#pragma once

#include <duckdb.h>

#include <vector>

#include "iceberg/schema.h"

// DuckDB's types and vectors in our terms.
namespace reble::duck {

// The Iceberg type that holds every value exactly, or Kind::Other with DuckDB's name for it.
Type to_iceberg_type(duckdb_logical_type type);

// Decimals and non-finite floats become strings, dates and times ISO 8601, binaries hex.
// The vector's type must have no Kind::Other in it.
std::vector<Json> to_json_values(duckdb_vector vector, size_t count);

}  // namespace reble::duck
