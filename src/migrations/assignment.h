#pragma once

#include "iceberg/schema.h"

namespace reble {

// SQL that turns `value`, which it may name several times, into the column's type. What DuckDB's
// cast would silently lose is an error: at once for a struct's field, and when it runs for a
// fraction.
std::string assigned(const std::string& value, const Type& from, const Field& to);

}  // namespace reble
