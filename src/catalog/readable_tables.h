#pragma once

#include "base/report.h"
#include "catalog/catalog.h"

namespace reble {

// Those that exist. One that is damaged, or closed to us outside `own_space`, is passed over with a
// warning.
std::vector<TablePtr> load_readable_tables(Catalog& catalog, const std::vector<TableName>& names,
                                           const std::string& own_space, Report& report);

}  // namespace reble
