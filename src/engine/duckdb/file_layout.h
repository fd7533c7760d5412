#pragma once

#include <string>
#include <vector>

#include "engine/duckdb/database.h"

namespace reble::duck {

// A column of a data file as DuckDB presents it.
struct FileField {
  std::string name;
  int id = -1;               // -1: the file gives none.
  Kind kind = Kind::Struct;  // Struct, List, Map, or Other for any leaf.
  std::string leaf_type;     // DuckDB's name for it.
  std::vector<FileField> fields;
};

// Files with the same columns, which one call can read together.
struct FileGroup {
  std::vector<FileField> columns;
  std::vector<size_t> files;  // Positions among the paths, ascending.
  std::string reader;         // That call, unless they are Parquet.
};

// Runs `work`. DuckDB seldom says which file it could not decode, so after such an error the files
// are read one by one, and the first that fails is named.
void naming_damaged_file(Connection& connection, const Strings& paths,
                         const std::function<void()>& work);

// Reads each file's footer. Groups come in the order of their first files.
std::vector<FileGroup> group_by_layout(Connection& connection, const Strings& paths);

// Gives ids to the columns of a file that has none, from the table's name mapping.
void apply_name_mapping(std::vector<FileField>& fields, const Json& mapping);

// "read_parquet([…]) AS f(c0, c1, …)"
std::string read_group_sql(const FileGroup& group, const Strings& paths);

}  // namespace reble::duck
