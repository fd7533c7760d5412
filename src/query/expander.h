#pragma once

#include "query/expansion_sources.h"
#include "query/views.h"

// The pass that puts definitions in place of their uses in a tree.
namespace reble::syntax {

struct ExpandedTree {
  ExpansionSources sources;
  Query root;               // Without the inline models.
  std::vector<Cte> models;  // Each after those that it reads.
  std::map<std::string, DefinitionPtr> uses;
  bool lacks_values = false;
  // Where the query's own text has to change, which a CTE in front of it cannot bring about.
  std::optional<Place> first_own_change;
};

// `root` is the tree of `text`, which must outlive the result. Views, if given, stand in for the
// inline models.
ExpandedTree expand_tree(Engine& engine, const Definitions& definitions, const QueryText& text,
                         const Query& root, const ViewBodies* views);

// Expands a call of each of the macro's forms, only to throw its errors.
void try_out(Engine& engine, const Definitions& definitions, const DefinitionPtr& macro);

}  // namespace reble::syntax
