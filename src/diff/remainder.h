#pragma once

#include <set>

#include "engine/duckdb_session.h"

namespace reble {

// One side of a comparison.
struct CountedScan {
  Scan scan;
  int64_t rows = 0;
};

// With those that are deleted.
int64_t rows_in_files(const Scan& scan);

// Opens only the files that have deletes; the manifests have counted the others.
CountedScan counted_scan(Engine& engine, Storage& storage, Scan scan);

// Reads both sides once, in step, and binds what is left when equal rows are paired off as the
// session's "before" and "after". Returns the number of pairs; or nothing if the rows are not in
// much the same order, differ in more than that share, or could not be read.
std::optional<int64_t> bind_remainders(DuckDbSession& session, const CountedScan& before,
                                       const CountedScan& after, const Strings& ignored = {},
                                       double largest_share = 1);

// The same for sides without deletes, whose rows pair off by the further column `place`. The
// columns that are `alike` there are not read and are NULL, but for the key's on the new side.
std::optional<int64_t> bind_differing_places(DuckDbSession& session, const CountedScan& before,
                                             const CountedScan& after, const Strings& ignored,
                                             const std::set<std::string>& alike,
                                             const Strings& key);

}  // namespace reble
