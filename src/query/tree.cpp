#include "query/tree.h"

#include <algorithm>

namespace reble::syntax {

Strings QualifiedName::parts() const {
  Strings all{catalog, schema, name};
  std::erase(all, "");
  return all;
}

bool Star::operator==(const Star& other) const {
  return table == other.table && is_columns == other.is_columns && pattern == other.pattern &&
         std::ranges::is_permutation(excluded, other.excluded) &&
         std::ranges::is_permutation(replaced, other.replaced) &&
         std::ranges::is_permutation(renamed, other.renamed);
}

}  // namespace reble::syntax
