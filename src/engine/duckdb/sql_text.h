#pragma once

#include <string>
#include <string_view>

#include "iceberg/value.h"

// The only places where names, values and types become DuckDB SQL.
namespace reble::sql {

std::string name(std::string_view identifier);
std::string text(std::string_view value);
std::string type(const Type& iceberg_type);
std::string literal(const Type& iceberg_type, const Value& value);
std::string cast(std::string_view expression, const Type& to);
// A file's path, such that `*`, `?` and `[` in it match only themselves.
std::string path(std::string_view file);
// "c0, c1, c2": aliases by position, which work whatever the columns are called.
std::string numbered(std::string_view prefix, size_t count);

}  // namespace reble::sql
