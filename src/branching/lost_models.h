#pragma once

#include "branching/workspace.h"

// Tables that a model built, where the checkout has no such model: it was deleted or renamed, or it
// is a colleague's.
namespace reble {

bool is_declared_input(const Workspace& workspace, const TableName& table);

// The error for reading such a table, whose rows nothing keeps up to date, unless reble.yml
// declares it an input.
std::optional<Error> frozen_input(const Workspace& workspace, const BranchView& view,
                                  const TableName& table, const std::string& reader);
// Throws that error for the first model that reads one.
void refuse_frozen_inputs(const Workspace& workspace, const BranchView& view);

// Throws Error if a model with memory would start empty beside the table that it had in another
// namespace, which a change to `namespaces` alone can bring about.
void refuse_leaving_memory(const Workspace& workspace, const BranchView& view, const Model& model);

// The opposite case: whether the model's table holds rows that it should not take for its own.
bool holds_foreign_rows(const Workspace& workspace, const BranchView& view, const Model& model);

// The published tables whose models may live on in other checkouts: neither git's history nor
// reble.yml shows that they were given up.
std::vector<TablePtr> tables_of_unseen_models(const Workspace& workspace);

// For after a refresh: the error that it could not bring some of those up to date. Only a warning
// unless it is the nightly job, which answers for all of main, and git shows the checkout behind.
std::optional<Error> report_unrefreshed(const Workspace& workspace, bool is_nightly);

}  // namespace reble
