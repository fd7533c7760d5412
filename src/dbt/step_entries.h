#pragma once

#include "base/json.h"
#include "project/step_rule.h"

namespace reble {

// From a model's entry that has "step". Its conditions are translated for DuckDB.
StepRule read_step_rule(Engine& engine, const Json& entry);

}  // namespace reble
