#pragma once

#include "base/text.h"
#include "iceberg/schema.h"

// DuckDB has one spatial type, which can carry the name of a reference system. A geography, and a
// system whose name DuckDB would not take, travel under a name that holds Iceberg's type.
namespace reble::duck {

// Whether it is a geometry in the default system, which needs no name.
bool is_plain_geometry(const Type& type);
// SQL that gives a GEOMETRY the name for its type.
std::string with_system_sql(const std::string& geometry, const Type& type);
Type spatial_type(const std::string& system);
bool can_mark_in_parquet(const Type& type);
// SQL for what a Parquet file holds of a column of that type.
std::string stored_spatial_sql(const std::string& geometry, const Type& type);

}  // namespace reble::duck
