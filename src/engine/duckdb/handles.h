#pragma once

#include <duckdb.h>

#include <memory>
#include <string>
#include <type_traits>

// Owners for what DuckDB's C API hands out.
namespace reble::duck {

template <typename Handle, void (*destroy)(Handle*)>
struct Destroy {
  void operator()(Handle handle) const { destroy(&handle); }
};

template <typename Handle, void (*destroy)(Handle*)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle, destroy>>;

using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Config = Owned<duckdb_config, duckdb_destroy_config>;
using LogicalType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;
using Prepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;

inline std::string take_text(const char* text) {
  const std::unique_ptr<char, decltype(&duckdb_free)> owned(const_cast<char*>(text), duckdb_free);
  return text == nullptr ? "" : text;
}

}  // namespace reble::duck
