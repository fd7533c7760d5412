#pragma once

#include "branching/workspace.h"

// Projects that share a catalog. Each goes by its default namespace, which holds its state.
namespace reble {

bool is_own_table(const Workspace& workspace, const Table& table);
// The project that has the table, if that is another one. `table` may be null.
std::optional<std::string> other_owner(const Workspace& workspace, const TablePtr& table);
// Whether the table's branch of that name holds a build of another project.
bool is_others_branch(const Workspace& workspace, const Table& table, const std::string& branch);

// The error for building the model in another project's table, unless reble.yml allows that.
std::optional<Error> find_trespass(const Workspace& workspace, const BranchView& view,
                                   const Model& model);

// The open branches of the other projects whose state is among these tables.
std::vector<BranchRecord> branches_of_others(const Workspace& workspace,
                                             std::span<const TablePtr> tables);

// For an input that the branch has no pin for yet. It has the project's name too where another
// project's branch of the same name has the usual tag, or might take it first.
std::string new_pin_tag(const Workspace& workspace, const std::string& branch,
                        const TableName& table, const TableState& state);

// Whether lineage.take_over lists it.
bool may_take_over(const Workspace& workspace, const TableName& table);

}  // namespace reble
