#pragma once

#include "base/json.h"
#include "engine/duckdb/tokens.h"
#include "query/tree.h"

namespace reble::syntax {

// From the query node that json_serialize_sql gives, without nulls and defaults. `tokens` are those
// of the text, or none if what was parsed is not what the user wrote. Throws Error for any kind
// of node, member or word that it does not know.
std::shared_ptr<const Query> read_tree(const Json& node, const std::vector<duck::Token>& tokens);

}  // namespace reble::syntax
