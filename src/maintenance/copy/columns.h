#pragma once

#include "maintenance/copy/request.h"

namespace reble {

// Which source column fills each of the destination's.
struct ColumnPlan {
  Schema schema;  // The destination's, with any columns that the copy adds.
  std::vector<std::optional<Field>> sources;  // By position in that.
  Strings added;

  // `destination` is null for a table that is yet to be created. Throws Error for a column that
  // cannot be placed.
  ColumnPlan(const Schema& source, const TablePtr& destination, const CopyRequest& request);

  // The destination's columns from rows with the source's names.
  [[nodiscard]] std::string select_list(const CopyRequest& request) const;
  // For a new table: the source's partitioning, order and file settings, as far as they carry over.
  [[nodiscard]] TableDefinition definition(const TableState& source) const;
};

}  // namespace reble
