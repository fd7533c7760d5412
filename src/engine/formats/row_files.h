#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "iceberg/manifest.h"
#include "storage/storage.h"

struct _duckdb_connection;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

// Lets SQL read ORC and Avro files as it reads Parquet.
namespace reble::formats {

struct StoredRows {
  // Reads the file's header or footer. Throws Error if it is damaged.
  StoredRows(Storage& given_storage, const DataFile& file);

  Storage& storage;
  std::string location;
  bool is_orc;
  int64_t size;
  int64_t rows;  // -1 where the manifest's count cannot be relied on.
  Fields columns;
};

// Files with the same columns.
using RowFiles = std::vector<std::shared_ptr<const StoredRows>>;

// DuckDB cannot drop a function, so one for all groups of files looks each up by a number.
class RowFileTable {
 public:
  void install(_duckdb_connection* connection);
  // A table function's call, which works while the caller keeps the files alive. Its columns are
  // the files', then file_index and file_row_number.
  std::string call_sql(const std::shared_ptr<const RowFiles>& files);
  // Null unless there are such.
  std::shared_ptr<const RowFiles> find(int64_t number);

 private:
  std::mutex mutex_;
  std::map<int64_t, std::weak_ptr<const RowFiles>> groups_;
};

}  // namespace reble::formats
