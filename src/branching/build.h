#pragma once

#include "branching/unaffected.h"

namespace reble {

struct RunIdentity {
  std::string run_id;
  std::string changeset;
  const Lease* lease = nullptr;  // None for a run that has nothing to write.
  std::string author;
  std::string commit;
};

struct Built {
  int64_t rows = 0;  // Those written.
  bool is_incremental = false;
  std::string remark;  // For an incremental model: what was processed, or why all of it was.
};

// Runs one model as the branch sees the warehouse, and commits the result as the branch's head,
// parented on the base so that drafts never enter main's history. Given `why_in_full`, it takes no
// shortcut.
Built build_model(const Workspace& workspace, const BranchView& view, const Model& model,
                  const RunIdentity& run, const std::string& why_in_full);

// Commits the rows of an earlier build as those that today's inputs give, and writes no data.
void keep_build(const Workspace& workspace, const BranchView& view, const Model& model,
                const RunIdentity& run, const EarlierBuild& earlier);

// The error with the model's file in front, unless it is there already.
Error in_model(const Model& model, const Error& error);

struct BindFailure {
  const Model* model = nullptr;
  Error error;
};

// Binds each query against empty tables, which finds a misspelt column without reading a row.
std::vector<BindFailure> bind_models(const Workspace& workspace, const BranchView& view,
                                     const ModelList& models);

}  // namespace reble
