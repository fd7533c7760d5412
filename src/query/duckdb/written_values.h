#pragma once

#include "base/json.h"
#include "query/tree.h"

// Literals and types, which DuckDB's parse has as they were written.
namespace reble::syntax {

// Of the type that DuckDB gives it when it binds the query.
Literal read_written_literal(const Json& node);
Ref<DataType> read_written_type(const Json& node);

}  // namespace reble::syntax
