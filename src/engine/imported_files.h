#pragma once

#include "engine/duckdb_session.h"

// Data files without field ids, which are read through the table's name mapping.
namespace reble {

// Their positions among the scan's tasks, ascending. Reads each file's footer.
std::vector<size_t> imported_tasks(DuckDbSession& session, const Scan& scan);

// A column that such a file of a retained snapshot holds, and which would no longer be the same
// field under the other mapping. Empty if there is none.
std::string misread_column(Engine& engine, Storage& storage, const TableMetadata& table,
                           const Json& mapping);

}  // namespace reble
