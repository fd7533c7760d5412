#pragma once

#include "engine/duckdb_session.h"

namespace reble {

// Throws Error, naming the column, when Iceberg cannot store these columns exactly.
void check_storable(const Fields& columns);

// The same, for types and layouts that we can read and not write.
void check_writable(const WriteTarget& target);

// DuckDB's way to EngineSession::write.
std::vector<DataFile> write_data_files(DuckDbSession& session, const Relation& source,
                                       const WriteTarget& target);

}  // namespace reble
