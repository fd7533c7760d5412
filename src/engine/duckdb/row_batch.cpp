#include "engine/duckdb/row_batch.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace reble::duck {
namespace {

size_t fixed_width(duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  switch (id == DUCKDB_TYPE_DECIMAL ? duckdb_decimal_internal_type(type) : id) {
    case DUCKDB_TYPE_BOOLEAN: return 1;
    case DUCKDB_TYPE_SMALLINT: return 2;
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DATE: return 4;
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_TIME:
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_TZ:
    case DUCKDB_TYPE_TIMESTAMP_TZ_NS:
    case DUCKDB_TYPE_TIMESTAMP_NS: return 8;
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UUID: return 16;
    default: throw Error("values of this type cannot be compared in step");
  }
}

// With the width known to the compiler, each comparison is one or two instructions.
template <size_t Width>
void mark_unequal_bits(const char* first, const char* second, std::span<uint8_t> marks) {
  if (std::memcmp(first, second, marks.size() * Width) == 0) return;
  for (size_t i = 0; i < marks.size(); ++i)
    marks[i] |= std::memcmp(first + (i * Width), second + (i * Width), Width) != 0 ? 2U : 0U;
}

}  // namespace

ColumnView::ColumnView(duckdb_vector vector)
    : data_(static_cast<const char*>(duckdb_vector_get_data(vector))),
      validity_(duckdb_vector_get_validity(vector)) {
  const LogicalType type(duckdb_vector_get_column_type(vector));
  switch (duckdb_get_type_id(type.get())) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_GEOMETRY:
    case DUCKDB_TYPE_BLOB: layout_ = Layout::Text; break;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      layout_ = Layout::List;
      children_.emplace_back(duckdb_list_vector_get_child(vector));
      break;
    case DUCKDB_TYPE_STRUCT:
      layout_ = Layout::Struct;
      for (idx_t i = 0; i < duckdb_struct_type_child_count(type.get()); ++i)
        children_.emplace_back(duckdb_struct_vector_get_child(vector, i));
      break;
    default: width_ = fixed_width(type.get());
  }
}

bool ColumnView::has_layout_of(const ColumnView& other) const {
  return layout_ == other.layout_ && width_ == other.width_ &&
         std::ranges::equal(children_, other.children_, &ColumnView::has_layout_of);
}

std::string_view ColumnView::bytes(size_t row) const {
  if (layout_ == Layout::Fixed) return {data_ + (row * width_), width_};
  const auto& [pointer, inlined] =
      std::pair(&reinterpret_cast<const duckdb_string_t*>(data_)[row].value.pointer,
                &reinterpret_cast<const duckdb_string_t*>(data_)[row].value.inlined);
  return {inlined->length <= sizeof(inlined->inlined) ? inlined->inlined : pointer->ptr,
          inlined->length};
}

duckdb_list_entry ColumnView::list(size_t row) const {
  return reinterpret_cast<const duckdb_list_entry*>(data_)[row];
}

bool ColumnView::equal(size_t row, const ColumnView& other, size_t other_row) const {
  if (is_null(row) || other.is_null(other_row)) return is_null(row) == other.is_null(other_row);
  if (layout_ == Layout::Struct) {
    return std::ranges::equal(children_, other.children_,
                              [&](const ColumnView& ours, const ColumnView& theirs) {
                                return ours.equal(row, theirs, other_row);
                              });
  }
  if (layout_ != Layout::List) return bytes(row) == other.bytes(other_row);
  const duckdb_list_entry ours = list(row);
  const duckdb_list_entry theirs = other.list(other_row);
  if (ours.length != theirs.length) return false;
  for (size_t i = 0; i < ours.length; ++i) {
    if (!children_[0].equal(ours.offset + i, other.children_[0], theirs.offset + i)) return false;
  }
  return true;
}

void ColumnView::mark_unequal(size_t row, const ColumnView& other, size_t other_row,
                              std::span<uint8_t> marks) const {
  const bool has_nulls = validity_ != nullptr || other.validity_ != nullptr;
  if (layout_ == Layout::List || layout_ == Layout::Struct || has_nulls) {
    for (size_t i = 0; i < marks.size(); ++i)
      marks[i] |= equal(row + i, other, other_row + i) ? 0U : 1U;
    return;
  }
  // Equal bits prove equal values, even for text. A 2 in a mark asks for a closer look.
  const size_t width = layout_ == Layout::Text ? sizeof(duckdb_string_t) : width_;
  const char* ours = data_ + (row * width);
  const char* theirs = other.data_ + (other_row * width);
  switch (width) {
    case 1: mark_unequal_bits<1>(ours, theirs, marks); break;
    case 2: mark_unequal_bits<2>(ours, theirs, marks); break;
    case 4: mark_unequal_bits<4>(ours, theirs, marks); break;
    case 8: mark_unequal_bits<8>(ours, theirs, marks); break;
    default: mark_unequal_bits<16>(ours, theirs, marks);
  }
  for (size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] > 1)
      marks[i] = marks[i] == 2 && bytes(row + i) == other.bytes(other_row + i) ? 0 : 1;
  }
}

uint64_t ColumnView::hash(size_t row) const {
  if (is_null(row)) return 0;
  if (layout_ == Layout::List) return list(row).length + 1;
  if (layout_ != Layout::Struct) return std::hash<std::string_view>()(bytes(row));
  uint64_t combined = 1;
  for (const ColumnView& child : children_) combined = (combined * 31) + child.hash(row);
  return combined;
}

size_t ColumnView::bytes_in(size_t row, size_t rows) const {
  if (layout_ == Layout::Fixed) return rows * width_;
  size_t total = rows * sizeof(duckdb_string_t);
  if (layout_ == Layout::Struct) {
    for (const ColumnView& child : children_) total += child.bytes_in(row, rows);
    return total;
  }
  for (size_t i = row; i < row + rows; ++i) {
    if (is_null(i)) continue;
    total += layout_ == Layout::Text ? bytes(i).size()
                                     : children_[0].bytes_in(list(i).offset, list(i).length);
  }
  return total;
}

RowBatch::RowBatch(Chunk fetched)
    : chunk(std::move(fetched)), size(duckdb_data_chunk_get_size(chunk.get())) {
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(chunk.get()); ++i)
    columns.emplace_back(duckdb_data_chunk_get_vector(chunk.get(), i));
}

}  // namespace reble::duck
