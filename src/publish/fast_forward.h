#pragma once

#include "catalog/transaction.h"
#include "project/model.h"
#include "publish/provenance.h"

namespace reble {

// Throws Error with Exit::Blocked if it cannot be published to that base.
Provenance check_publishable(const TableState& built, const std::string& base_ref);

// Moves `base_ref` to the built snapshot. For main the same change makes its schema, partitioning
// and sort order current. The caller has checked that the base's rows are those that it was built
// on; the change asserts that nothing has moved since. Returns the new head.
int64_t fast_forward(Transaction& transaction, Storage& storage, const TableState& built,
                     const std::string& base_ref, const std::optional<ModelVersion>& replaced);

}  // namespace reble
