#pragma once

#include "engine/duckdb_session.h"
#include "iceberg/positions.h"

// The rows by which two snapshots differ within a data file that both have.
namespace reble {

// The same files, in the same order, under each snapshot's position deletes.
struct MarkedFiles {
  Scan were;
  Scan are;
};

// Takes those files out of two scans of one table and schema.
MarkedFiles take_marked_files(Scan& before, Scan& after);

// The rows that only one of the snapshots has deleted.
struct MarkedRows {
  Scan files;
  std::vector<std::shared_ptr<Positions>> positions;  // For each file.
  int64_t first = INT64_MAX;
  int64_t last = 0;
  int64_t count = 0;

  // Their columns are c0, c1, …. There must be some.
  [[nodiscard]] std::string select(DuckDbSession& session) const;
};

// Those that are gone, and those that are back. Only the delete files are read.
std::array<MarkedRows, 2> marked_rows(DuckDbSession& session, const MarkedFiles& files);

}  // namespace reble
