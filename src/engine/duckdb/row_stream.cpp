#include "engine/duckdb/row_stream.h"

#include <algorithm>

#include "base/threads.h"

namespace reble::duck {

RowStream::RowStream(Connection& connection, const std::string& sql, int64_t rows)
    : rows_left_(rows) {
  // Room for the engine's threads to read ahead.
  connection.rows("SET streaming_buffer_size = '4MB'");
  statement_ = connection.prepare(sql);
  duckdb_execute_prepared_streaming(statement_.get(), &result_);
}

RowStream::~RowStream() { duckdb_destroy_result(&result_); }

std::optional<RowBatch> RowStream::next() {
  Chunk chunk(duckdb_result_error(&result_) == nullptr ? duckdb_fetch_chunk(result_) : nullptr);
  throw_if_interrupted();
  if (chunk) rows_left_ -= static_cast<int64_t>(duckdb_data_chunk_get_size(chunk.get()));
  if (chunk ? rows_left_ < 0 : rows_left_ != 0) throw Error("the rows could not all be read");
  return chunk ? std::optional(RowBatch(std::move(chunk))) : std::nullopt;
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
