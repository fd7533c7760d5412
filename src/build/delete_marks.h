#pragma once

#include "engine/duckdb_session.h"

// Marking rows of a data file as deleted: in a position delete file, or in version 3 a deletion
// vector. A data file has one at most, so a new one repeats the marks of the last.
namespace reble {

// `file` has one task, and `positions` is a SELECT of the further ones.
DataFile write_marks(DuckDbSession& session, const TableMetadata& table, const Scan& file,
                     const std::string& positions);

}  // namespace reble
