#pragma once

#include <duckdb.h>

// A format of COPY that writes Parquet, and goes on in another file whenever one is full. DuckDB's
// own FILE_SIZE_BYTES would give up the order of the rows.
namespace reble::duck {

// It takes Parquet's options and the size of a full file, and needs RETURN_STATS.
inline constexpr const char* kFileSeries = "reble_series";
inline constexpr const char* kFullFileBytes = "full_file_bytes";
// COPY returns a row for the first file. This member of its extra_info, if it is there, is a JSON
// array of such rows for the others, in order.
inline constexpr const char* kLaterFiles = "later_files";

void install_file_series(duckdb_database database);

}  // namespace reble::duck
