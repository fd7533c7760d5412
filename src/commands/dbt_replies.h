#pragma once

#include "branching/scope.h"
#include "commands/context.h"

// What commands do differently for a dbt project.
namespace reble {

// The names of the models that --select picks, in either kind of project. An inline one stands for
// itself. Throws Error for a selector that picks nothing.
std::set<std::string> selected_names(Context& context, const Strings& selectors);

// Puts names in place of dbt's selectors, and of a bare --full-refresh.
void resolve_for_dbt(Context& context, Selection& selection);
// Throws Error with Exit::BadModel for a hook of the project that could change rows and that is not
// excluded. Otherwise it warns of all that the run passes over.
void judge_hooks(Context& context, const Strings& excluded, const ModelList& models);

// Those below the changed tables. A table that the branch has built to the same rows shields them.
Json exposures_reached(Context& context, const std::set<TableName>& changed,
                       const std::set<TableName>& unchanged);

// What runs, what does not, and why.
Json dbt_account(Context& context);

}  // namespace reble
