#pragma once

#include "iceberg/schema.h"

namespace reble {

// Gives a binary column of a file that DuckDB has written the Parquet type of that spatial column.
// DuckDB knows no geography, and Spark reads none without it.
void annotate_as_spatial(std::string& file, const Field& column);

}  // namespace reble
