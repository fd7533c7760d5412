#pragma once

#include <functional>

#include "base/json.h"
#include "engine/duckdb/tokens.h"
#include "query/tree.h"

namespace reble::syntax {

struct ParsedText {
  std::vector<duck::Token> tokens;
  bool is_the_users = true;  // Otherwise no node has a place.
  // What a cast of a literal comes to, if DuckDB can tell.
  std::function<std::optional<Literal>(const Expr&)> fold;
};

// From the query node that json_serialize_sql gives, without nulls and defaults. Throws Error for
// any kind of node, member or word that it does not know.
std::shared_ptr<const Query> read_tree(const Json& node, const ParsedText& text);

}  // namespace reble::syntax
