#pragma once

#include "commands/config_tree.h"
#include "query/definitions.h"

// Where variables get their values. It throws Error with Exit::Usage.
namespace reble {

// Those of reble.yml, then of its profile, then of REBLE_VARIABLES__*.
DefinitionList read_variables(std::string_view bytes, const std::string& file,
                              const std::string& profile, const Environment& environment);

void refuse_long_variables(const Strings& typed);
// From each "name=value" of --var, by name in lower case.
Properties typed_variables(const Strings& pairs);
DefinitionPtr typed_variable(const std::string& name, const std::string& typed);

}  // namespace reble
