#include "engine/duckdb/functions.h"

#include <array>
#include <format>
#include <vector>

#include "base/error.h"
#include "base/ids.h"
#include "engine/duckdb/handles.h"

namespace reble::duck {
namespace {

// In the order of FunctionTable::Result.
constexpr std::array<std::pair<const char*, duckdb_type>, 4> kEntryPoints{
    {{"__reble_boolean", DUCKDB_TYPE_BOOLEAN},
     {"__reble_integer", DUCKDB_TYPE_INTEGER},
     {"__reble_blob", DUCKDB_TYPE_BLOB},
     {"__reble_double", DUCKDB_TYPE_DOUBLE}}};

}  // namespace

void FunctionTable::install(duckdb_connection connection) {
  const auto type = [](duckdb_type id) { return LogicalType(duckdb_create_logical_type(id)); };
  for (const auto& [name, result] : kEntryPoints) {
    const Owned<duckdb_scalar_function, duckdb_destroy_scalar_function> function(
        duckdb_create_scalar_function());
    duckdb_scalar_function_set_name(function.get(), name);
    duckdb_scalar_function_add_parameter(function.get(), type(DUCKDB_TYPE_BIGINT).get());
    duckdb_scalar_function_set_varargs(function.get(), type(DUCKDB_TYPE_ANY).get());
    duckdb_scalar_function_set_return_type(function.get(), type(result).get());
    duckdb_scalar_function_set_special_handling(function.get());
    duckdb_scalar_function_set_extra_info(function.get(), this, nullptr);
    duckdb_scalar_function_set_function(function.get(), dispatch);
    if (duckdb_register_scalar_function(connection, function.get()) != DuckDBSuccess) {
      throw Error(std::format("DuckDB refused the function {}", name));
    }
  }
}

std::string FunctionTable::call_sql(const std::shared_ptr<RowFunction>& function, Result result,
                                    const std::string& arguments) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(functions_, [](const auto& entry) { return entry.second.expired(); });
  // Random, so that a user's SQL cannot call the function with other arguments.
  const int64_t number = random_positive_id();
  functions_[number] = function;
  return std::format("{}({}, {})", kEntryPoints[static_cast<size_t>(result)].first, number,
                     arguments);
}

void FunctionTable::dispatch(duckdb_function_info info, duckdb_data_chunk input,
                             duckdb_vector output) {
  const size_t rows = duckdb_data_chunk_get_size(input);
  if (rows == 0) return;
  try {
    auto& table = *static_cast<FunctionTable*>(duckdb_scalar_function_get_extra_info(info));
    std::shared_ptr<RowFunction> function;
    {
      const std::scoped_lock lock(table.mutex_);
      const auto found = table.functions_.find(
          *static_cast<int64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0))));
      if (found != table.functions_.end()) function = found->second.lock();
    }
    if (!function) throw Error("this function is for reble's own use");
    std::vector<duckdb_vector> arguments;
    for (idx_t i = 1; i < duckdb_data_chunk_get_column_count(input); ++i)
      arguments.push_back(duckdb_data_chunk_get_vector(input, i));
    function->apply(arguments, rows, output);
  } catch (const std::exception& error) {
    duckdb_scalar_function_set_error(info, error.what());
  }
}

}  // namespace reble::duck
