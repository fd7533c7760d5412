#pragma once

#include "branching/workspace.h"
#include "diff/table_diff.h"

namespace reble {

struct BranchDiffOptions {
  std::string against = "base";  // Where the branch began, or the name of any ref.
  bool schema_only = false;
  std::optional<int64_t> sample_limit;
  Leniency leniency;
  fs::path export_file;
  bool with_distributions = false;
};

// The tables that the branch has built, parents first.
std::vector<TableName> built_tables(const Project& project, const BranchView& view);

TableDiff diff_branch_table(const Workspace& workspace, const BranchView& view,
                            const TableName& table, const BranchDiffOptions& options);

}  // namespace reble
