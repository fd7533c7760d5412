#pragma once

#include <set>

#include "query/parse.h"
#include "query/tree.h"

namespace reble::syntax {

// What decides where the case of a name is cosmetic. All are in lower case.
struct NamesInUse {
  std::set<std::string> qualifiers;  // The names and aliases of tables.
  std::set<std::string> column_aliases;
  bool uses_json = false;
};

NamesInUse names_in_use(const Query& query);

// A hash of the tree without what is cosmetic. Tables store it, so no query's may ever change.
std::string shape_hash(const SyntaxTree& tree, const NamesInUse& names);

}  // namespace reble::syntax
