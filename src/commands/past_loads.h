#pragma once

#include "commands/context.h"
#include "ingest/load_log.h"
#include "publish/as_of.h"

// Loads in the log, in revert and in --as-of, where they stand beside promotes.
namespace reble::handlers {

std::vector<LoggedLoad> all_loads(const Workspace& workspace);
Json describe_load(const Workspace& workspace, const LoggedLoad& load);

// The load whose id starts with this. Empty if a promote's does, or none.
std::optional<LoggedLoad> find_load(const Workspace& workspace, const State& state,
                                    const std::string& id);
void revert_load(Context& context, const Arguments& arguments, const LoggedLoad& load,
                 Reply& reply);

// Throws Error with Exit::Usage unless the text is an id in the log, or a time that has come.
Moment find_moment(const Workspace& workspace, const State& state, const std::string& text);

}  // namespace reble::handlers
