#pragma once

#include "base/json.h"
#include "query/tree.h"

namespace reble::syntax {

Ref<DataType> read_type(const Json& node);
Literal read_literal(const Json& node);
std::vector<Literal> read_literals(const Json& list);

}  // namespace reble::syntax
