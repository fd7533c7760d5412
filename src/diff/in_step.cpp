#include "diff/in_step.h"

#include <algorithm>
#include <unordered_map>

namespace reble {
namespace {

constexpr size_t kShortestStride = 64;
constexpr size_t kLongestStride = 2048;
constexpr size_t kFarthestLook = 16'384;

// Sets a mark for each pair of rows, up to the end of either batch, that differs in these columns.
void mark_unequal_rows(RowCursor& first, RowCursor& second,
                       std::span<const std::pair<size_t, size_t>> columns, size_t stride,
                       std::vector<uint8_t>& marks) {
  const auto [ours, our_row] = first.ahead();
  const auto [theirs, their_row] = second.ahead();
  marks.assign(std::min({stride, ours->size - our_row, theirs->size - their_row}), 0);
  for (const auto& [our_column, their_column] : columns) {
    const duck::ColumnView& column = ours->columns.at(our_column);
    if (!column.has_layout_of(theirs->columns.at(their_column)))
      throw Error("the two sides' types differ");
    column.mark_unequal(our_row, theirs->columns[their_column], their_row, marks);
  }
}

// How far ahead on each side the nearest pair of rows that look alike is. Hashes only steer here:
// the rows are compared afterwards like any others.
std::optional<std::array<size_t, 2>> find_step(const std::array<RowCursor*, 2>& sides,
                                               const ColumnPairs& columns) {
  std::array<std::unordered_map<uint64_t, size_t>, 2> seen;
  for (size_t distance = 0; distance < kFarthestLook; ++distance) {
    for (size_t side = 0; side < 2; ++side) {
      const auto [batch, row] = sides[side]->ahead(distance);
      if (batch == nullptr) continue;
      uint64_t hash = 0;
      for (const auto& [first, second] : columns)
        hash = (hash * 31) + batch->columns[side == 0 ? first : second].hash(row);
      const auto twin = seen[1 - side].find(hash);
      if (twin != seen[1 - side].end() && distance > 0)
        return side == 0 ? std::array{distance, twin->second} : std::array{twin->second, distance};
      seen[side].try_emplace(hash, distance);
    }
  }
  return std::nullopt;
}

void get_back_in_step(RowCursor& first, RowCursor& second, const ColumnPairs& columns) {
  if (const auto step = find_step({&first, &second}, columns)) {
    first.set_aside((*step)[0]);
    second.set_aside((*step)[1]);
    return;
  }
  // Most likely a long run of rows that only the longer side has, or that have all changed.
  const int64_t surplus = first.rows_left() - second.rows_left();
  const auto look = static_cast<int64_t>(kFarthestLook / 2);
  if (surplus > -look) first.set_aside(std::min(look, first.rows_left()));
  if (surplus < look) second.set_aside(std::min(look, second.rows_left()));
}

}  // namespace

RowCursor::RowCursor(duck::Connection& connection, const std::string& sql, int64_t rows, Sink sink)
    : stream_(connection, sql, rows), sink_(std::move(sink)), rows_left_(rows) {}

RowCursor::Place RowCursor::ahead(size_t rows) {
  if (std::cmp_greater_equal(rows, rows_left_)) return {};
  size_t row = row_ + rows;
  for (size_t i = 0;; row -= batches_[i++].size) {
    if (i == batches_.size()) batches_.push_back(stream_.next().value());
    if (row < batches_[i].size) return {&batches_[i], row};
  }
}

void RowCursor::advance(size_t rows, bool sets_aside) {
  if (sets_aside) rows_set_aside_ += static_cast<int64_t>(rows);
  while (rows > 0) {
    const size_t size = ahead().batch->size;
    const size_t step = std::min(rows, size - row_);
    for (size_t i = 0; sets_aside && i < step; ++i) set_aside_.push_back(row_ + i);
    row_ += step;
    rows -= step;
    rows_left_ -= static_cast<int64_t>(step);
    if (row_ < size) break;
    if (sink_) sink_(std::move(batches_.front()), set_aside_);
    batches_.pop_front();
    set_aside_.clear();
    row_ = 0;
    if (rows_left_ == 0) stream_.next();  // Throws if there are more.
  }
}

std::optional<size_t> first_unequal_column(RowCursor& first, RowCursor& second,
                                           const ColumnPairs& columns) {
  std::vector<uint8_t> marks;
  while (first.rows_left() > 0 && !columns.empty()) {
    for (size_t i = 0; i < columns.size(); ++i) {
      mark_unequal_rows(first, second, {&columns[i], 1}, kLongestStride, marks);
      if (std::ranges::contains(marks, 1)) return i;
    }
    first.pass(marks.size());
    second.pass(marks.size());
  }
  return std::nullopt;
}

bool set_aside_unequal_rows(RowCursor& first, RowCursor& second, const ColumnPairs& columns,
                            std::pair<size_t, size_t> places) {
  std::vector<uint8_t> marks;
  while (first.rows_left() > 0) {
    mark_unequal_rows(first, second, {&places, 1}, kLongestStride, marks);
    if (std::ranges::contains(marks, 1)) return false;
    mark_unequal_rows(first, second, columns, kLongestStride, marks);
    for (auto next = marks.begin(); next != marks.end();) {
      const auto unequal = std::find(next, marks.end(), 1);
      const auto equal = std::find(unequal, marks.end(), 0);
      for (RowCursor* side : {&first, &second}) {
        side->pass(unequal - next);
        side->set_aside(equal - unequal);
      }
      next = equal;
    }
  }
  return true;
}

bool cancel_equal_rows(RowCursor& first, RowCursor& second, const ColumnPairs& columns,
                       double largest_share) {
  const int64_t total = first.rows_left() + second.rows_left();
  std::vector<uint8_t> marks;
  for (size_t stride = kLongestStride; first.rows_left() > 0 && second.rows_left() > 0;) {
    const int64_t unpaired = first.rows_set_aside() + second.rows_set_aside();
    const int64_t paired = total - first.rows_left() - second.rows_left() - unpaired;
    if (unpaired > total / 3 || (unpaired > total / 32 && paired < unpaired / 100)) return false;
    if (unpaired > total / 100 &&
        static_cast<double>(unpaired) > largest_share * static_cast<double>(unpaired + paired))
      return false;

    mark_unequal_rows(first, second, columns, stride, marks);
    stride = std::min(stride * 2, kLongestStride);
    for (auto next = marks.begin(); next != marks.end();) {
      const auto unequal = std::find(next, marks.end(), 1);
      first.pass(unequal - next);
      second.pass(unequal - next);
      if (unequal == marks.end()) break;
      next = unequal + 1;
      if (next == marks.end() || *next != 0) {
        get_back_in_step(first, second, columns);
        stride = kShortestStride;
        break;
      }
      first.set_aside(1);
      second.set_aside(1);
    }
  }
  first.set_aside(first.rows_left());
  second.set_aside(second.rows_left());
  return true;
}

}  // namespace reble
