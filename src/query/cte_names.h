#pragma once

#include "query/tree.h"

namespace reble::syntax {

// For a tree that was put together from several: renames each CTE whose name would hide a table or
// another CTE once the tree is printed.
void rename_hiding_ctes(Query& root);

}  // namespace reble::syntax
