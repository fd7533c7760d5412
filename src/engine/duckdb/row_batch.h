#pragma once

#include <span>
#include <vector>

#include "engine/duckdb/handles.h"

namespace reble::duck {

// One column of a chunk, for comparing values bit by bit. It points into the chunk.
class ColumnView {
 public:
  // Throws Error for a type that no scan gives.
  explicit ColumnView(duckdb_vector vector);

  [[nodiscard]] bool has_layout_of(const ColumnView& other) const;
  // These need a column of the same layout. NULL equals NULL, and 0.0 is not -0.0.
  [[nodiscard]] bool equal(size_t row, const ColumnView& other, size_t other_row) const;
  // Sets the mark of each pair that is not equal, from these two rows on.
  void mark_unequal(size_t row, const ColumnView& other, size_t other_row,
                    std::span<uint8_t> marks) const;
  [[nodiscard]] uint64_t hash(size_t row) const;
  // About how much memory these rows take.
  [[nodiscard]] size_t bytes_in(size_t row, size_t rows) const;

 private:
  enum class Layout : uint8_t { Fixed, Text, List, Struct };

  [[nodiscard]] bool is_null(size_t row) const {
    return validity_ != nullptr && (validity_[row / 64] >> (row % 64) & 1U) == 0;
  }
  [[nodiscard]] std::string_view bytes(size_t row) const;
  [[nodiscard]] duckdb_list_entry list(size_t row) const;

  Layout layout_ = Layout::Fixed;
  size_t width_ = 0;
  const char* data_;
  const uint64_t* validity_;
  std::vector<ColumnView> children_;
};

// Some consecutive rows of a result.
struct RowBatch {
  explicit RowBatch(Chunk fetched);

  Chunk chunk;
  size_t size;
  std::vector<ColumnView> columns;
};

}  // namespace reble::duck
