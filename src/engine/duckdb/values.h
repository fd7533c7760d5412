#pragma once

#include <duckdb.h>

#include <vector>

#include "iceberg/value.h"

// DuckDB's types and vectors in our terms.
namespace reble::duck {

// The Iceberg type that holds every value exactly, or Kind::Other with DuckDB's name for it.
Type to_iceberg_type(duckdb_logical_type type);

// Decimals and non-finite floats become strings, dates and times ISO 8601, binaries hex, and
// geometries well-known text.
// The vector's type must have no Kind::Other in it.
std::vector<Json> to_json_values(duckdb_vector vector, size_t count);

// For a vector that has been cast to a primitive Iceberg type.
std::vector<Value> to_values(duckdb_vector vector, size_t count);

// Sixteen bytes that sort as the numbers do. DuckDB stores a UUID as the number with its bytes.
std::string ordered_bytes(Int128 number);

}  // namespace reble::duck
