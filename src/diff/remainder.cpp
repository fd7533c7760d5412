#include "diff/remainder.h"

#include <format>
#include <ranges>

#include "diff/comparable.h"
#include "diff/in_step.h"
#include "engine/duckdb/deletes.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// Streams one side, and keeps the rows that are set aside in a table of the diff's session.
class Remainder {
 public:
  Remainder(DuckDbSession& session, std::string name, const CountedScan& side)
      : session_(session),
        name_(std::move(name)),
        side_(side),
        columns_(side.scan.state.schema().fields),
        reader_(session.engine(), session.storage()) {}

  // Where the stream has the column, in a form that has the same type on both sides.
  size_t position_of(const Field& column, const Type& other) {
    const size_t position = &column - columns_.data();
    if (sql::type(column.type) == sql::type(other)) return position;
    forms_.push_back(
        ", " + comparable(session_.flavour(), std::format("c{}", position), column.type, other));
    return columns_.size() + forms_.size() - 1;
  }

  RowCursor& open() {
    const std::string select = std::format("SELECT *{} FROM {} AS t({})", join(forms_, ""),
                                           sql::name(name_), sql::numbered("c", columns_.size()));
    session_.bind_empty({name_}, columns_);
    session_.rows(std::format("CREATE TEMP TABLE {}_rest AS {}", name_, select));
    appender_.emplace(session_.connection(), name_ + "_rest");
    reader_.bind({name_}, side_.scan);
    return cursor_.emplace(reader_.connection(), select, side_.rows,
                           std::bind_front(&duck::RowAppender::append, &*appender_));
  }

  void bind() {
    appender_->flush();
    session_.rows(std::format("CREATE OR REPLACE TEMP VIEW {} AS SELECT {} FROM {}_rest",
                              sql::name(name_), sql::numbered("c", columns_.size()), name_));
  }

 private:
  DuckDbSession& session_;
  std::string name_;
  const CountedScan& side_;
  const Fields& columns_;
  Strings forms_;
  DuckDbSession reader_;
  std::optional<duck::RowAppender> appender_;
  std::optional<RowCursor> cursor_;
};

// Empty where only a scan can tell.
std::optional<int64_t> rows_left_unmarked(DuckDbSession& session, const Scan& scan) {
  if (std::ranges::any_of(scan.deletes, [](const ManifestEntry& entry) {
        return entry.file.content == Content::EqualityDeletes;
      }))
    return std::nullopt;
  const duck::Deletes deletes(session.connection(), session.storage(), scan);
  int64_t rows = 0;
  for (const auto& [position, task] : std::views::enumerate(scan.tasks)) {
    const Positions& marks = deletes.of(position);
    if (marks.count() > 0 && marks.last() >= task.file.record_count) return std::nullopt;
    rows += task.file.record_count - marks.count();
  }
  return rows;
}

}  // namespace

CountedScan counted_scan(Engine& engine, Storage& storage, Scan scan) {
  int64_t rows = 0;
  Scan with_deletes{.state = scan.state, .deletes = scan.deletes};
  for (const ScanTask& task : scan.tasks) {
    if (task.deletes.empty()) {
      rows += task.file.record_count;
    } else {
      with_deletes.tasks.push_back(task);
    }
  }
  if (!with_deletes.tasks.empty()) {
    DuckDbSession session(engine, storage);
    if (const auto left = rows_left_unmarked(session, with_deletes))
      return {std::move(scan), rows + *left};
    session.bind({"counted"}, with_deletes);
    rows += session.rows("SELECT count(*) FROM counted")[0][0].get<int64_t>();
  }
  return {std::move(scan), rows};
}

std::optional<int64_t> bind_remainders(DuckDbSession& session, const CountedScan& before,
                                       const CountedScan& after, const Strings& ignored,
                                       double largest_share) {
  try {
    Remainder old_side(session, "before", before);
    Remainder new_side(session, "after", after);
    ColumnPairs pairs;
    for (const Field& column : after.scan.state.schema().fields) {
      if (std::ranges::contains(ignored, column.name)) continue;
      if (const Field* old = find_named(before.scan.state.schema().fields, column.name))
        pairs.emplace_back(old_side.position_of(*old, column.type),
                           new_side.position_of(column, old->type));
    }
    RowCursor& old_rows = old_side.open();
    RowCursor& new_rows = new_side.open();
    if (!pairs.empty() && cancel_equal_rows(old_rows, new_rows, pairs, largest_share)) {
      old_side.bind();
      new_side.bind();
      return after.rows - new_rows.rows_set_aside();
    }
  } catch (const Error& error) {
    // The full comparison meets the same fault, and can name the file.
    if (error.code() == Exit::Interrupted) throw;
  }
  session.rows("DROP TABLE IF EXISTS before_rest; DROP TABLE IF EXISTS after_rest");
  return std::nullopt;
}

}  // namespace reble
