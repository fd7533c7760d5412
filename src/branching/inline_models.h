#pragma once

#include "branching/scratch_catalog.h"
#include "branching/workspace.h"
#include "project/project_query.h"

// What branch workflows need to know of models that are never stored.
namespace reble {

// Whether a reader's published build has the model written out, from when it was inline. Nothing
// has kept its table up to date since.
bool was_published_inline(const BranchView& view, const Model& model);

// An inline model's rows as scratch tables, which last as long as this.
class InlineRows {
 public:
  using Tables = std::function<TableState(const TableName&)>;

  InlineRows(const Workspace& workspace, const BranchView& view, const Model& model);

  // The checkout's SQL on the branch's tables.
  TableState on_branch();
  // The SQL that its readers among these tables were built with, on these tables. Failing that, its
  // own table from when it had one, or else git's SQL from before the change.
  TableState among(const Tables& tables);

 private:
  TableState write(ReadQuery read, const Tables& tables);

  const Workspace& workspace_;
  const BranchView& view_;
  const Model& model_;
  ScratchCatalog scratch_;
  int sides_ = 0;
};

}  // namespace reble
