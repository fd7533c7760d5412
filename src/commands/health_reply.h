#pragma once

#include "commands/context.h"

// The health of production, in the replies of status and check. Inputs are judged as they are on
// the base. A late one is an error only for a command about the base, so that it holds up no edit.
namespace reble {

// A change-set that has a branch gets only the warnings.
void add_health(Context& context, CatalogView& catalog, const Target& target, Reply& reply);

// With `models`, only for the tables that they descend from.
void add_freshness(Context& context, CatalogView& catalog, const Target& target,
                   const std::optional<std::set<TableName>>& models, Reply& reply);

}  // namespace reble
