#pragma once

#include <string>

#include "engine/duckdb/database.h"
#include "iceberg/scan.h"

namespace reble::duck {

// A query that gives the scan's rows under its schema's names and types. See DuckDbSession::bind
// for `file_column`.
std::string scan_sql(Connection& connection, Storage& storage, const Scan& scan,
                     std::string_view file_column = {});

// A query with these columns and no rows.
std::string empty_sql(const Fields& columns);

}  // namespace reble::duck
