#pragma once

#include "engine/duckdb/known_footers.h"
#include "iceberg/schema.h"

namespace reble::duck {

// Notes what the footer says of a file that we have just written with these columns, since asking
// DuckDB takes two queries for each file that a later model reads.
void remember_own_footer(Footers& footers, const std::string& path, int64_t rows,
                         const Fields& columns);

}  // namespace reble::duck
