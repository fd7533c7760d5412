#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/schema.h"

// How a table arranges its rows in files: partition specs and sort orders.
namespace reble {

struct Transform {
  enum class Op : uint8_t { Identity, Year, Month, Day, Hour, Bucket, Truncate, Void, Other };

  Op op = Op::Identity;
  int argument = 0;  // The number of buckets, or the width.
  std::string other_name;

  static Transform parse(std::string_view text);
  // "day", "bucket[16]"
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool accepts(const Type& source) const;
  [[nodiscard]] Type result_type(const Type& source) const;
  bool operator==(const Transform&) const = default;
};

struct PartitionField {
  int source_id = 0;
  int id = 0;
  std::string name;
  Transform transform;
  Json source_ids;  // Version 3's transforms of several columns, kept as they are.

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;

  [[nodiscard]] bool unpartitioned() const;
};

struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
  Json source_ids;

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  int id = 0;  // 0 is reserved for "unsorted".
  std::vector<SortField> fields;
};

inline constexpr int kFirstPartitionFieldId = 1000;

Json to_json(const PartitionSpec& spec);
Json to_json(const SortOrder& order);
PartitionSpec spec_from_json(int id, const Json& fields);
SortOrder sort_order_from_json(const Json& json);

}  // namespace reble
