#pragma once

#include "engine/session.h"

namespace reble {

struct WriteTarget {
  const TableMetadata& table;
  const Schema& schema;
  int64_t expected_bytes = 0;  // A rough guess, which only picks the faster way to write.
  const PartitionSpec& spec = table.spec(table.default_spec_id);
  const SortOrder& order = table.sort_order(table.default_sort_order_id);
};

// Throws Error, naming the column, when Iceberg cannot store these columns exactly.
void check_storable(const Fields& columns);

// The same, for types and layouts that we can read and not write.
void check_writable(const WriteTarget& target);

// Writes the relation, whose columns are the schema's in order, as Parquet files of the table.
// On failure it leaves no file behind.
std::vector<DataFile> write_data_files(Session& session, const Relation& source,
                                       const WriteTarget& target);

}  // namespace reble
