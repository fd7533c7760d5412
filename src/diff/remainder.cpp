#include "diff/remainder.h"

#include <format>
#include <ranges>

#include "diff/comparable.h"
#include "diff/in_step.h"
#include "diff/spared_columns.h"
#include "engine/duckdb/deletes.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// Streams one side, and keeps the rows that are set aside in a table of the diff's session.
class Remainder {
 public:
  Remainder(DuckDbSession& session, std::string name, const CountedScan& side,
            const std::set<std::string>& spared)
      : session_(session),
        name_(std::move(name)),
        side_(side),
        columns_(side.scan.state.schema().fields),
        reader_(session.engine(), session.storage()) {
    for (const Field& column : columns_) {
      const bool is_spared = std::ranges::any_of(
          spared, [&](const std::string& other) { return find_named(columns_, other) == &column; });
      bound_.push_back(is_spared ? sql::cast("NULL", column.type) : alias_of(column));
      if (!is_spared) streamed_.push_back(alias_of(column));
    }
  }

  // Where the stream has the column, in a form that has the same type on both sides.
  size_t position_of(const Field& column, const Type& other) {
    if (sql::type(column.type) == sql::type(other))
      return std::ranges::find(streamed_, alias_of(column)) - streamed_.begin();
    streamed_.push_back(comparable(session_.flavour(), alias_of(column), column.type, other));
    return streamed_.size() - 1;
  }

  size_t position_of_place() {
    has_places_ = true;
    streamed_.emplace_back("place");
    return streamed_.size() - 1;
  }

  RowCursor& open() {
    const std::string all = sql::numbered("c", columns_.size());
    session_.bind_empty({name_}, columns_);
    session_.rows(std::format(
        "CREATE OR REPLACE TEMP TABLE {0}_rest AS SELECT {1} FROM (SELECT *, 0::BIGINT AS place "
        "FROM \"{0}\" AS t({2}))",
        name_, join(streamed_), all));
    appender_.emplace(session_.connection(), name_ + "_rest");
    if (!has_places_) reader_.bind({"side"}, side_.scan);
    const std::string rows = has_places_ ? std::format("({})", placed_rows(reader_, side_.scan))
                                         : std::format("side AS t({})", all);
    return cursor_.emplace(reader_.connection(),
                           std::format("SELECT {} FROM {}", join(streamed_), rows), side_.rows,
                           std::bind_front(&duck::RowAppender::append, &*appender_));
  }

  void bind() {
    appender_->flush();
    session_.create_view({name_}, std::format("SELECT {}{} FROM {}_rest", join(bound_),
                                              has_places_ ? ", place" : "", name_));
  }

 private:
  [[nodiscard]] std::string alias_of(const Field& column) const {
    return std::format("c{}", &column - columns_.data());
  }

  DuckDbSession& session_;
  std::string name_;
  const CountedScan& side_;
  const Fields& columns_;
  Strings streamed_;
  Strings bound_;
  bool has_places_ = false;
  DuckDbSession reader_;
  std::optional<duck::RowAppender> appender_;
  std::optional<RowCursor> cursor_;
};

// `walk` reads both sides, binds them and returns the number of pairs, or gives up.
std::optional<int64_t> walk_both(DuckDbSession& session, const CountedScan& before,
                                 const CountedScan& after, const Strings& ignored,
                                 const std::set<std::string>& alike, const Strings& key,
                                 const auto& walk) {
  std::set<std::string> spared = alike;
  for (const std::string& column : key) spared.erase(column);
  try {
    Remainder old_side(session, "before", before, alike);
    Remainder new_side(session, "after", after, spared);
    ColumnPairs pairs;
    for (const Field& column : after.scan.state.schema().fields) {
      if (std::ranges::contains(ignored, column.name) || alike.contains(column.name)) continue;
      if (const Field* old = find_named(before.scan.state.schema().fields, column.name))
        pairs.emplace_back(old_side.position_of(*old, column.type),
                           new_side.position_of(column, old->type));
    }
    if (const auto paired = pairs.empty() ? std::nullopt : walk(old_side, new_side, pairs))
      return paired;
  } catch (const Error& error) {
    // The full comparison meets the same fault, and can name the file.
    if (error.code() == Exit::Interrupted) throw;
  }
  session.rows("DROP TABLE IF EXISTS before_rest; DROP TABLE IF EXISTS after_rest");
  return std::nullopt;
}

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

int64_t rows_in_files(const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += task.file.record_count;
  return rows;
}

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
  const auto walk = [&](Remainder& old_side, Remainder& new_side,
                        const ColumnPairs& pairs) -> std::optional<int64_t> {
    RowCursor& old_rows = old_side.open();
    RowCursor& new_rows = new_side.open();
    if (!cancel_equal_rows(old_rows, new_rows, pairs, largest_share)) return std::nullopt;
    old_side.bind();
    new_side.bind();
    return after.rows - new_rows.rows_set_aside();
  };
  return walk_both(session, before, after, ignored, {}, {}, walk);
}

std::optional<int64_t> bind_differing_places(DuckDbSession& session, const CountedScan& before,
                                             const CountedScan& after, const Strings& ignored,
                                             const std::set<std::string>& alike,
                                             const Strings& key) {
  const auto walk = [&](Remainder& old_side, Remainder& new_side,
                        const ColumnPairs& pairs) -> std::optional<int64_t> {
    const std::pair places(old_side.position_of_place(), new_side.position_of_place());
    RowCursor& old_rows = old_side.open();
    RowCursor& new_rows = new_side.open();
    if (!set_aside_unequal_rows(old_rows, new_rows, pairs, places)) return std::nullopt;
    old_side.bind();
    new_side.bind();
    return after.rows - new_rows.rows_set_aside();
  };
  return walk_both(session, before, after, ignored, alike, key, walk);
}

}  // namespace reble
