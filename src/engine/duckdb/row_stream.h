#pragma once

#include <deque>
#include <future>

#include "engine/duckdb/database.h"
#include "engine/duckdb/row_batch.h"

namespace reble::duck {

// A query's rows in order, a batch at a time. The connection can run nothing else meanwhile.
class RowStream {
 public:
  // Given the number of rows, so that a stream that fails cannot pass for one that has ended.
  RowStream(Connection& connection, const std::string& sql, int64_t rows);
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  ~RowStream();

  // Empty at the end. Throws Error.
  std::optional<RowBatch> next();

 private:
  void fetch_ahead();

  Prepared statement_;
  duckdb_result result_{};
  int64_t rows_left_;
  std::deque<RowBatch> fetched_;
  std::future<std::deque<RowBatch>> ahead_;  // Not valid once the result has ended.
};

// Adds rows to a temporary table.
class RowAppender {
 public:
  RowAppender(Connection& connection, const std::string& table);

  // Takes the given rows of the batch, in ascending order.
  void append(RowBatch batch, std::span<const uint32_t> rows);
  void flush();

 private:
  void check(duckdb_state state);

  static void destroy(duckdb_appender* appender) { duckdb_appender_destroy(appender); }
  Owned<duckdb_appender, destroy> handle_;
};

}  // namespace reble::duck
