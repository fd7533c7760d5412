#pragma once

#include "maintenance/upkeep.h"

namespace reble {

struct ExpireOptions {
  // Each stands in for the table's history.expire.* property. A ref's own setting wins over both.
  std::optional<int64_t> max_age_ms;
  std::optional<int64_t> min_snapshots;
  std::optional<int64_t> max_ref_age_ms;
  bool keep_refs = false;
  bool keep_files = false;
  // Snapshots to keep whatever the rest says, given the table and the project's state.
  std::function<std::set<int64_t>(const TablePtr&, const State&)> spared;
};

// Removes old snapshots and refs, and after that commit the files that nothing reaches any more.
Json expire_snapshots(Upkeep& upkeep, const TableName& name, const ExpireOptions& options);

// Throws Error if the catalog rules it out for every table.
void check_expiry_is_allowed(Catalog& catalog, const ExpireOptions& options);

}  // namespace reble
