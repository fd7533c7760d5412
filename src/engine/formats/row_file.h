#pragma once

#include <duckdb.h>

#include <functional>
#include <span>

#include "iceberg/value.h"

// Data files in a format that DuckDB does not read.
namespace reble::formats {

struct FileBytes {
  int64_t size = 0;
  // Gives all of the range, or throws.
  std::function<std::string(int64_t offset, int64_t length)> read;
};

// For one thread at a time. A damaged file throws.
class RowFile {
 public:
  virtual ~RowFile() = default;

  // An id is -1 where the file gives none. Text is Binary, so that DuckDB checks it as it decodes
  // it. Every integer is a Long, and every decimal has 38 digits. What is Other reads as NULL.
  [[nodiscard]] virtual const Fields& columns() const = 0;
  // Fills the next rows into a vector for each column, or passes over one that is null. The same
  // are null in every call. Returns how many rows, and 0 at the end.
  virtual size_t read(std::span<const duckdb_vector> vectors, size_t most) = 0;
};

template <typename T>
void put(duckdb_vector vector, size_t row, T value) {
  static_cast<T*>(duckdb_vector_get_data(vector))[row] = value;
}

inline void put(duckdb_vector vector, size_t row, Int128 value) {
  put(vector, row, duckdb_hugeint{static_cast<uint64_t>(value), static_cast<int64_t>(value >> 64)});
}

inline void put(duckdb_vector vector, size_t row, std::string_view bytes) {
  duckdb_vector_assign_string_element_len(vector, row, bytes.data(), bytes.size());
}

inline void put_null(duckdb_vector vector, size_t row, const Type& type) {
  duckdb_vector_ensure_validity_writable(vector);
  duckdb_validity_set_row_invalid(duckdb_vector_get_validity(vector), row);
  if (type.kind != Kind::Struct) return;
  for (size_t at = 0; at < type.fields.size(); ++at)
    put_null(duckdb_struct_vector_get_child(vector, at), row, type.fields[at].type);
}

// Makes room for more items of a list or a map, and returns where the first goes.
inline size_t add_items(duckdb_vector list, size_t count) {
  const size_t first = duckdb_list_vector_get_size(list);
  if (duckdb_list_vector_reserve(list, first + count) != DuckDBSuccess)
    throw std::length_error("it has a list that does not fit in memory");
  duckdb_list_vector_set_size(list, first + count);
  return first;
}

}  // namespace reble::formats
