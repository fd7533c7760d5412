#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/duckdb/file_layout.h"

namespace reble::duck {

// The SQL for a field that the files lack.
using MissingValue = std::function<std::string(const Field&)>;

// The SQL that reads a table's column from files whose columns are aliased c0, c1, …
// Fields are matched by id at every depth. What cannot be read fails only when it is read.
std::string project_column(const Field& column, const std::vector<FileField>& file_columns,
                           const MissingValue& missing, const std::string& table_name);

// The SQL for a write default, given in the spec's JSON form.
std::string default_sql(const Type& type, const Json& value);
// The same for what the field holds in rows that are older than it.
std::string initial_default_sql(const Field& field);

// The first type within `type` that DuckDB cannot hold exactly, if there is one.
const Type* find_unreadable(const Type& type);

}  // namespace reble::duck
