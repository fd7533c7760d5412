#include "engine/duckdb/partitioning.h"

#include <format>
#include <ranges>

#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/values.h"
#include "iceberg/transform.h"

namespace reble::duck {
namespace {

std::vector<Value> transformed(const Transform& transform, duckdb_vector source, size_t rows) {
  const Type type = to_iceberg_type(LogicalType(duckdb_vector_get_column_type(source)).get());
  std::vector<Value> values = to_values(source, rows);
  if (transform.op == Transform::Op::Identity) return values;
  for (Value& value : values) value = apply_transform(transform, type, value);
  return values;
}

// A transformed value as bytes that sort in its order.
class SortKey : public RowFunction {
 public:
  explicit SortKey(Transform transform) : transform_(std::move(transform)) {}

  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override {
    duckdb_vector_ensure_validity_writable(result);
    size_t row = 0;
    for (const Value& value : transformed(transform_, arguments[0], rows)) {
      if (is_null(value)) {
        duckdb_validity_set_row_invalid(duckdb_vector_get_validity(result), row++);
        continue;
      }
      const auto* text = std::get_if<std::string>(&value);
      const auto* whole = std::get_if<int64_t>(&value);
      const std::string key =
          text != nullptr ? *text
                          : ordered_bytes(whole != nullptr ? *whole : std::get<Int128>(value));
      duckdb_unsafe_vector_assign_string_element_len(result, row++, key.data(), key.size());
    }
  }

 private:
  Transform transform_;
};

}  // namespace

void PartitionNumbers::apply(std::span<const duckdb_vector> arguments, size_t rows,
                             duckdb_vector result) {
  std::vector<std::vector<Value>> columns;
  for (const auto& [field, source] : std::views::zip(spec_.fields, arguments))
    columns.push_back(transformed(field.transform, source, rows));
  auto* numbers = static_cast<int32_t*>(duckdb_vector_get_data(result));
  std::vector<Value> partition(columns.size());
  std::unordered_map<std::string, int32_t> seen;  // Spares the lock for all but a chunk's first.
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < columns.size(); ++i) partition[i] = std::move(columns[i][row]);
    const auto [entry, is_new] = seen.try_emplace(partition_key(partition));
    if (is_new) {
      const std::scoped_lock lock(mutex_);
      const auto [known, is_first] =
          numbers_.try_emplace(entry->first, static_cast<int32_t>(partitions_.size()));
      if (is_first) partitions_.push_back(partition);
      entry->second = known->second;
    }
    numbers[row] = entry->second;
  }
}

void InPartitions::apply(std::span<const duckdb_vector> arguments, size_t rows,
                         duckdb_vector result) {
  std::vector<std::vector<Value>> partitions(rows);
  for (const auto& [field, source] : std::views::zip(spec_.fields, arguments)) {
    for (const auto& [partition, value] :
         std::views::zip(partitions, transformed(field.transform, source, rows)))
      partition.push_back(value);
  }
  auto* answers = static_cast<bool*>(duckdb_vector_get_data(result));
  for (size_t row = 0; row < rows; ++row)
    answers[row] = keys_.contains(partition_key(partitions[row]));
}

std::string partition_sources_sql(const PartitionSpec& spec, const Schema& schema) {
  Strings sources;
  for (const PartitionField& field : spec.fields)
    sources.push_back(
        field.transform.op == Transform::Op::Void ? "0" : field_sql(schema, field.source_id));
  return join(sources);
}

std::string field_sql(const Schema& schema, int field_id) {
  std::string value;
  for (const Field* field : path_to(schema.fields, field_id)) {
    value = value.empty() ? sql::name(field->name)
                          : std::format("struct_extract({}, {})", value, sql::text(field->name));
  }
  return value;
}

std::string order_by_sql(Connection& connection, const SortOrder& order, const Schema& schema) {
  Strings keys;
  for (const SortField& field : order.fields) {
    std::string key = field_sql(schema, field.source_id);
    if (field.transform.op != Transform::Op::Identity) {
      key = connection.call_sql(std::make_shared<SortKey>(field.transform),
                                FunctionTable::Result::Blob, key);
    } else if (path_to(schema.fields, field.source_id).back()->type.kind == Kind::String) {
      key = std::format("encode({})", key);  // By bytes, whatever collation the query gave it.
    } else if (path_to(schema.fields, field.source_id).back()->type.floating()) {
      key += " * 1::DOUBLE";  // DuckDB would give a bare key back with 0.0 for -0.0.
    }
    keys.push_back(std::format("{} {} NULLS {}", key, field.descending ? "DESC" : "ASC",
                               field.nulls_first ? "FIRST" : "LAST"));
  }
  return keys.empty() ? "" : " ORDER BY " + join(keys);
}

}  // namespace reble::duck
