#pragma once

#include <set>
#include <unordered_map>

#include "engine/duckdb/database.h"
#include "iceberg/value.h"

// Partition values and sort keys come from the same transforms that pruning uses, so no setting
// of the engine, such as its time zone, can make the two disagree.
namespace reble::duck {

// Numbers the partitions that rows fall into, as it meets them.
class PartitionNumbers : public RowFunction {
 public:
  explicit PartitionNumbers(PartitionSpec spec) : spec_(std::move(spec)) {}

  // The arguments are the source columns of the spec's fields.
  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override;
  [[nodiscard]] const std::vector<Value>& values(size_t number) const {
    return partitions_.at(number);
  }

 private:
  PartitionSpec spec_;
  std::mutex mutex_;
  std::unordered_map<std::string, int32_t> numbers_;
  std::vector<std::vector<Value>> partitions_;
};

// Whether a row falls into one of these partitions, each given by its partition_key.
class InPartitions : public RowFunction {
 public:
  InPartitions(PartitionSpec spec, std::set<std::string> keys)
      : spec_(std::move(spec)), keys_(std::move(keys)) {}

  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override;

 private:
  PartitionSpec spec_;
  std::set<std::string> keys_;
};

// The arguments for either of them.
std::string partition_sources_sql(const PartitionSpec& spec, const Schema& schema);

// The SQL for a field, given rows that have the schema's column names.
std::string field_sql(const Schema& schema, int field_id);

// " ORDER BY …", or nothing for an unsorted table.
std::string order_by_sql(Connection& connection, const SortOrder& order, const Schema& schema);

}  // namespace reble::duck
