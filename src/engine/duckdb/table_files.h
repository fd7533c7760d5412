#pragma once

#include <functional>

#include "engine/duckdb/file_layout.h"
#include "iceberg/manifest.h"

// Reading a table's files, whether they hold rows or deletes.
namespace reble::duck {

// A URL that the connection can now reach, or an absolute path, which DuckDB's file search path
// cannot redirect.
std::string engine_path(Connection& connection, Storage& storage, const std::string& location);

// The files' paths, once each is known to have as many rows as its manifest says.
Strings checked_paths(Connection& connection, Storage& storage,
                      std::span<const DataFile* const> files);

// Groups whose columns all have field ids: their own, or those of the table's name mapping.
std::vector<FileGroup> identified_groups(Connection& connection, const TableMetadata& table,
                                         const Strings& paths);

// SQL whose value depends on which of the group's files a row is in. `value` is given the file's
// position among the paths.
std::string per_file_sql(const FileGroup& group, const std::function<std::string(size_t)>& value);

}  // namespace reble::duck
