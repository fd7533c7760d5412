#pragma once

#include "base/json.h"
#include "query/tree.h"

namespace reble::syntax {

// A value that DuckDB has worked out. Empty unless it is of a type without members.
std::optional<Literal> read_value(const Json& node);

}  // namespace reble::syntax
