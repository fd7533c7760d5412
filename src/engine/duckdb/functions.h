#pragma once

#include <duckdb.h>

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

// Lets SQL call our own code, for what SQL does slowly or not as Iceberg specifies.
namespace reble::duck {

// Called from the engine's threads, with a chunk of rows at a time.
class RowFunction {
 public:
  virtual ~RowFunction() = default;
  virtual void apply(std::span<const duckdb_vector> arguments, size_t rows,
                     duckdb_vector result) = 0;
};

// DuckDB cannot drop a function, so one for each result type looks ours up by a number.
class FunctionTable {
 public:
  enum class Result : uint8_t { Boolean, Integer, Blob, Double };

  void install(duckdb_connection connection);
  // SQL that applies the function to the arguments. It works while the caller keeps it alive.
  std::string call_sql(const std::shared_ptr<RowFunction>& function, Result result,
                       const std::string& arguments);

 private:
  static void dispatch(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output);

  std::mutex mutex_;
  std::map<int64_t, std::weak_ptr<RowFunction>> functions_;
};

}  // namespace reble::duck
