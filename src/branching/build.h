#pragma once

#include "branching/workspace.h"

namespace reble {

struct RunIdentity {
  std::string run_id;
  std::string changeset;
  const Lease* lease = nullptr;  // None for a run that has nothing to write.
};

// Runs one model as the branch sees the warehouse, and commits the result as the branch's head,
// parented on the base so that drafts never enter main's history. Returns the rows written.
int64_t build_model(const Workspace& workspace, const BranchView& view, const Model& model,
                    const RunIdentity& run);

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
