#pragma once

#include "engine/data_writer.h"
#include "maintenance/copy/source.h"

namespace reble {

// What a copy takes out of the destination.
struct Displacement {
  std::set<std::string> removed;
  std::vector<DataFile> survivors;  // The other rows of those files, written again.
  int64_t rows = 0;
};

// `present` is main under the copy's schema, and `staged` the copied rows.
Displacement displace_rows(const CopyEnds& ends, const CopyRequest& request,
                           const CopySource& source, const TableState& present, const Scan& staged);

}  // namespace reble
