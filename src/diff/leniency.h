#pragma once

#include <optional>

#include "base/text.h"
#include "iceberg/table.h"

namespace reble {

// What does not count as a difference.
struct Leniency {
  // For float columns: the absolute difference up to 1, and the relative one beyond.
  std::optional<double> tolerance;
  Strings ignored_columns;  // As column, or table.column.

  [[nodiscard]] bool ignores(const TableName& table, std::string_view column) const;
  // Its tolerance replaces this one, and its columns are ignored as well.
  void add(const Leniency& other);
};

}  // namespace reble
