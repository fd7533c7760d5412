#pragma once

#include <functional>

#include "query/table_scope.h"

namespace reble::syntax {

using CtesAt = std::function<TableScope(Place)>;

// What a call of query_table reads, as a source. None if its arguments do not spell that out.
std::optional<Source> tables_named_by(const Call& call, const CtesAt& ctes_at);

}  // namespace reble::syntax
