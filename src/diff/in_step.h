#pragma once

#include <deque>
#include <functional>

#include "engine/duckdb/row_stream.h"

// Walking two streams of rows side by side.
namespace reble {

// A position in a stream, with the rows that were looked ahead at.
class RowCursor {
 public:
  // Is handed each batch that the cursor has left, with the rows of it that were set aside.
  using Sink = std::function<void(duck::RowBatch, std::span<const uint32_t>)>;

  struct Place {
    const duck::RowBatch* batch = nullptr;  // Null past the end.
    size_t row = 0;
  };

  RowCursor(duck::Connection& connection, const std::string& sql, int64_t rows, Sink sink = {});

  [[nodiscard]] int64_t rows_left() const { return rows_left_; }
  [[nodiscard]] int64_t rows_set_aside() const { return rows_set_aside_; }
  Place ahead(size_t rows = 0);
  void pass(size_t rows) { advance(rows, false); }
  void set_aside(size_t rows) { advance(rows, true); }

 private:
  void advance(size_t rows, bool sets_aside);

  duck::RowStream stream_;
  Sink sink_;
  std::deque<duck::RowBatch> batches_;
  size_t row_ = 0;  // In the first batch.
  std::vector<uint32_t> set_aside_;
  int64_t rows_left_;
  int64_t rows_set_aside_ = 0;
};

// Columns to compare, by their positions in the first stream and in the second.
using ColumnPairs = std::vector<std::pair<size_t, size_t>>;

// For streams of one length: the first of the pairs that is seen to differ in some row, if any.
std::optional<size_t> first_unequal_column(RowCursor& first, RowCursor& second,
                                           const ColumnPairs& columns);

// For streams of one length: sets aside the pairs of rows that differ. Returns false, having given
// up, at a pair that differs in `places`, since the streams are then not in the same order.
bool set_aside_unequal_rows(RowCursor& first, RowCursor& second, const ColumnPairs& columns,
                            std::pair<size_t, size_t> places);

// Passes over pairs of equal rows and sets the others aside, finding its step again after rows
// that only one side has. Returns false, having given up, where too few rows pair off, or where
// more than `largest_share` of those seen so far have been set aside.
bool cancel_equal_rows(RowCursor& first, RowCursor& second, const ColumnPairs& columns,
                       double largest_share = 1);

}  // namespace reble
