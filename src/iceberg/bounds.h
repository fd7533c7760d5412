#pragma once

#include "iceberg/manifest.h"

namespace reble {

// What the table's write.metadata.metrics.* properties let a manifest say of a column.
struct MetricsMode {
  bool counts = true;
  size_t bound_length = 0;  // 0: no bounds.
};

MetricsMode metrics_mode(const Properties& properties, const std::string& column);

// Sets bounds that enclose both values. Strings and binaries are cut to `length`; a cut upper
// bound is rounded up, or left out where it cannot be. A null or NaN gives no bound.
void set_bounds(ColumnStats& stats, const Type& type, Value lowest, Value highest, size_t length);

}  // namespace reble
