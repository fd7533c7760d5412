#pragma once

#include "base/files.h"
#include "base/report.h"
#include "migrations/generate/contract.h"

namespace reble {

// The table is the file's own `table:`, else its name. Throws Error with Exit::Usage, naming file,
// line and column.
Contract read_contract(const fs::path& file, const std::string& origin, Report& report);
// Each .yaml and .yml file in the folder, or in its subfolder for the namespace if it has one.
std::vector<Contract> read_contracts(const fs::path& folder, const std::string& space,
                                     const fs::path& root, Report& report);

}  // namespace reble
