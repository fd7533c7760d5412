#pragma once

#include "commands/context.h"

// The macros, variables and inline models that one command works with.
namespace reble {

// The values are those of --var, else those that the branch keeps from its runs, else the config's.
Definitions definitions_for(Context& context);

// Throws Error with Exit::Usage for a --var that sets nothing, as a misspelt one does.
void refuse_idle_variables(Context& context, const Project& project);

// What was typed after --vars, or else what the branch keeps of that.
Strings dbt_variables_for(Context& context);
Strings dbt_variables_in(const Properties& kept);
Definitions dbt_definitions(const DefinitionList& inline_models, const Strings& variables);

}  // namespace reble
