#pragma once

#include "branching/change_set.h"
#include "diff/table_diff.h"

// The tables that a branch retires or renames: which they are, and what stands in the way.
namespace reble {

// Takes out of the selectors those that name a published table whose model is gone.
std::vector<TablePtr> take_deleted_models(const Workspace& workspace, Strings& selectors);

// What the branch retires after a run: what it did so far, the named tables and, with `asks_git`,
// those whose models this change has deleted.
std::map<TableName, std::string> plan_retirements(const Workspace& workspace,
                                                  const BranchView& view,
                                                  const std::vector<TablePtr>& named,
                                                  bool asks_git);
// What it renames once these tables are in its scope too.
std::map<TableName, TableName> plan_renames(const Project& project, const BranchRecord& record,
                                            const std::set<TableName>& more = {});
// What a plain run would leave in the record.
Departures pending_departures(const Workspace& workspace, const BranchView& view);
// "totals" and "orders -> sales", for those that are in the first and not in the second.
Strings describe_departures(const Workspace& workspace, const Departures& wanted,
                            const Departures& known = {});

// Whether the model's published build reads one of these tables.
bool was_built_from(const BranchView& view, const Model& model,
                    const std::vector<TablePtr>& tables);

// For a run on the base: the error for a deletion that is in no commit and was not named.
std::optional<Error> find_uncommitted_deletion(const Workspace& workspace,
                                               const Departures& departures, const Strings& named);
// Why the record's departures may not be published together with these tables.
std::optional<Error> find_obstacle_to_leaving(const Workspace& workspace, const BranchView& view,
                                              const std::set<TableName>& published);
// Why publishing the model would bring back a name that was given up; else empty.
std::string why_name_is_given_up(const Workspace& workspace, const BranchView& view,
                                 const Model& model);

// Every row and column is removed.
TableDiff diff_of_retirement(const Workspace& workspace, const BranchView& view,
                             const TableName& table);

}  // namespace reble
