#pragma once

#include "build/reason.h"
#include "build/site.h"

namespace reble {

// The error with the model's file in front, unless it is there already.
Error in_model(const Model& model, const Error& error);

// For a plan's refusal.
Error refusal_of(const Model& model, const Reason& reason);

// Throws Error for a table that does not exist.
TableState read_input(const BranchView& view, const Model& reader, const TableName& table);

struct BindFailure {
  const Model* model = nullptr;
  Error error;
};

// Binds each query against empty tables, which finds a misspelt column without reading a row.
std::vector<BindFailure> bind_models(const BuildSite& site, const BranchView& view,
                                     const ModelList& models);

}  // namespace reble
