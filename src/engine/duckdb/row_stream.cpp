#include "engine/duckdb/row_stream.h"

#include <algorithm>

#include "base/threads.h"

namespace reble::duck {
namespace {

constexpr size_t kBytesAhead = 2 << 20;

}  // namespace

RowStream::RowStream(Connection& connection, const std::string& sql, int64_t rows)
    : rows_left_(rows) {
  connection.rows("SET streaming_buffer_size = '1MB'");
  statement_ = connection.prepare(sql);
  duckdb_execute_prepared_streaming(statement_.get(), &result_);
  if (duckdb_result_error(&result_) == nullptr) fetch_ahead();
}

RowStream::~RowStream() {
  if (ahead_.valid()) ahead_.wait();
  duckdb_destroy_result(&result_);
}

// DuckDB scans for a prepared statement on one thread, often the one that fetches.
void RowStream::fetch_ahead() {
  ahead_ = std::async(std::launch::async, [this] {
    std::deque<RowBatch> batches;
    for (size_t bytes = 0; bytes < kBytesAhead;) {
      Chunk chunk(duckdb_fetch_chunk(result_));
      if (!chunk) break;
      const RowBatch& batch = batches.emplace_back(std::move(chunk));
      for (const ColumnView& column : batch.columns) bytes += column.bytes_in(0, batch.size);
    }
    return batches;
  });
}

std::optional<RowBatch> RowStream::next() {
  if (fetched_.empty() && ahead_.valid()) {
    fetched_ = ahead_.get();
    if (!fetched_.empty()) fetch_ahead();
  }
  throw_if_interrupted();
  if (!fetched_.empty()) rows_left_ -= static_cast<int64_t>(fetched_.front().size);
  if (fetched_.empty() ? rows_left_ != 0 : rows_left_ < 0)
    throw Error("the rows could not all be read");
  if (fetched_.empty()) return std::nullopt;
  RowBatch batch = std::move(fetched_.front());
  fetched_.pop_front();
  return batch;
}

RowAppender::RowAppender(Connection& connection, const std::string& table) {
  const duckdb_state state = duckdb_appender_create_ext(connection.handle_.get(), "temp", "main",
                                                        table.c_str(), std::out_ptr(handle_));
  check(state);
}

void RowAppender::append(RowBatch batch, std::span<const uint32_t> rows) {
  if (rows.empty()) return;
  const auto destroy_selection = [](duckdb_selection_vector selection) {
    duckdb_destroy_selection_vector(selection);
  };
  const std::unique_ptr<_duckdb_selection_vector, decltype(destroy_selection)> selection(
      duckdb_create_selection_vector(rows.size()));
  std::ranges::copy(rows, duckdb_selection_vector_get_data_ptr(selection.get()));
  for (idx_t i = 0; i < batch.columns.size(); ++i)
    duckdb_slice_vector(duckdb_data_chunk_get_vector(batch.chunk.get(), i), selection.get(),
                        rows.size());
  duckdb_data_chunk_set_size(batch.chunk.get(), rows.size());
  check(duckdb_append_data_chunk(handle_.get(), batch.chunk.get()));
}

void RowAppender::flush() { check(duckdb_appender_flush(handle_.get())); }

void RowAppender::check(duckdb_state state) {
  if (state == DuckDBSuccess) return;
  const char* reason = duckdb_appender_error(handle_.get());
  throw Error(reason == nullptr ? "DuckDB refused some rows" : reason);
}

}  // namespace reble::duck
