#pragma once

#include "branching/change_set.h"

// Nobody undoes work that they have not seen. Naming a model with --models says that it is meant.
namespace reble {

// An Error with Exit::Blocked for each way in which publishing the models would undo something on
// the base. A refresh takes the files that models read as it finds them.
std::vector<Error> find_unseen_work(const Workspace& workspace, const BranchView& view,
                                    const ModelList& models, bool is_refresh);
// Throws the first of those.
void refuse_unseen_work(const Workspace& workspace, const BranchView& view, const ModelList& models,
                        bool is_refresh);

// Why a run of the models for this target could not be published, as far as metadata tells: those
// errors, and on the base one for an edit which is in no commit and on no branch. `record` is the
// branch's as that run would leave it.
std::vector<Error> find_refusals(const Workspace& workspace, CatalogView& catalog,
                                 const Target& target, BranchRecord record, const ModelList& models,
                                 bool is_refresh);

// Whether --models named it on this branch, and the base has had no other SQL since.
bool is_named(const BranchView& view, const Model& model);

// Whether the base once had the model's SQL and has moved on, and git shows no edit that goes back.
bool is_behind(const Workspace& workspace, const BranchView& view, const Model& model);

}  // namespace reble
