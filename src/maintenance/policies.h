#pragma once

#include "maintenance/upkeep.h"

namespace reble {

// Carries out Polaris's system policies, given as its API has them, compactions first. Returns for
// each its policy_name, policy_type, op, success, skipped, skip_reason, details and error.
Json apply_policies(Upkeep& upkeep, const TableName& table, const Json& policies);

}  // namespace reble
