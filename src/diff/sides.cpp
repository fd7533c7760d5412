#include "diff/sides.h"

#include <format>

#include "diff/comparable.h"
#include "diff/marked_rows.h"
#include "diff/remainder.h"
#include "diff/stored_alike.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/wide_rows.h"

namespace reble {
namespace {

// Reading the layout of smaller files would take longer than decoding them.
constexpr int64_t kFilesOfLargeTable = 10;

class SideBinder {
 public:
  SideBinder(DuckDbSession& session, const TableState& before, const TableState& after,
             const TableDiff& diff, int64_t large_rows)
      : session_(session),
        diff_(diff),
        large_rows_(large_rows),
        old_columns_(before.schema().fields),
        new_columns_(after.schema().fields),
        old_rows_(plan_scan(session.storage(), before)),
        new_rows_(plan_scan(session.storage(), after)) {}

  Sides bind(bool may_spare) && {
    sides_.paired_rows = counted(take_shared_files(old_rows_, new_rows_)).rows;
    if (is_large() && pair_by_place(may_spare)) return std::move(sides_);
    const int64_t shared_rows = sides_.paired_rows;
    const Scan unshared = new_rows_;
    pair_by_marks_and_in_step();
    sides_.key_repeats =
        sides_.paired_rows > shared_rows && !diff_.key.empty() && shares_keys_with_pairs(unshared);
    return std::move(sides_);
  }

 private:
  CountedScan counted(Scan scan) {
    return counted_scan(session_.engine(), session_.storage(), std::move(scan));
  }

  [[nodiscard]] bool is_large() const {
    return std::min(rows_in_files(old_rows_), rows_in_files(new_rows_)) >= large_rows_;
  }

  std::set<std::string> alike_columns() {
    const int64_t rows = rows_in_files(new_rows_);
    if (rows != rows_in_files(old_rows_) ||
        std::ssize(new_rows_.tasks) * large_rows_ > rows * kFilesOfLargeTable)
      return {};
    try {
      return columns_stored_alike(session_, old_rows_, new_rows_);
    } catch (const Error& error) {
      // The full comparison meets the same fault, and can name the file.
      if (error.code() == Exit::Interrupted) throw;
      return {};
    }
  }

  // After an edit to some columns, the others are stored as they were.
  bool pair_by_place(bool may_spare) {
    const std::set<std::string> alike = alike_columns();
    if (alike.empty()) return false;
    const int64_t rows = rows_in_files(new_rows_);
    if (std::ranges::all_of(new_columns_, [&](const Field& column) {
          return alike.contains(column.name) || std::ranges::contains(diff_.ignored, column.name) ||
                 find_named(old_columns_, column.name) == nullptr;
        })) {
      session_.bind_empty({"before"}, old_columns_);
      session_.bind_empty({"after"}, new_columns_);
      sides_.paired_rows += rows;
      return true;
    }
    if (!may_spare || diff_.key.empty()) return false;
    for (const std::string& column : diff_.key) {
      if (!alike.contains(column)) return false;
    }
    // Each text may bring a column that says whether it differs.
    if (old_columns_.size() + (2 * new_columns_.size()) >
        duck::kWidestPlainTable + (3 * (alike.size() - diff_.key.size())))
      return false;
    const auto paired = bind_differing_places(session_, {old_rows_, rows}, {new_rows_, rows},
                                              diff_.ignored, alike, diff_.key);
    if (!paired) return false;
    // Rows that share a key may be equal to one another's, which only all columns can tell.
    if (!session_
             .rows(std::format("SELECT 1 FROM after_rest GROUP BY {} HAVING count(*) > 1 LIMIT 1",
                               join(key_forms(new_columns_, old_columns_))))
             .empty())
      return false;
    sides_.paired_rows += *paired;
    sides_.spared.emplace(session_, old_columns_, new_rows_, alike, diff_.key);
    return true;
  }

  void pair_by_marks_and_in_step() {
    std::array<MarkedRows, 2> marked;
    if (is_large() && old_columns_ == new_columns_ &&
        old_rows_.state.table->metadata.uuid == new_rows_.state.table->metadata.uuid) {
      const MarkedFiles files = take_marked_files(old_rows_, new_rows_);
      marked = marked_rows(session_, files);
      sides_.paired_rows += counted(files.are).rows;
    }
    const auto paired = is_large() ? bind_remainders(session_, counted(old_rows_),
                                                     counted(new_rows_), diff_.ignored)
                                   : std::nullopt;
    sides_.paired_rows += paired.value_or(0);
    bind_side("before", paired ? nullptr : &old_rows_, marked[0], old_columns_.size());
    bind_side("after", paired ? nullptr : &new_rows_, marked[1], new_columns_.size());
    if (marked[1].count > 0)
      sides_.paired_rows -= session_.rows("SELECT count(*) FROM after_marked")[0][0].get<int64_t>();
  }

  // Without `unpaired` files, the side has its remainder already.
  void bind_side(const std::string& name, const Scan* unpaired, const MarkedRows& marked,
                 size_t width) {
    if (marked.count == 0) {
      if (unpaired != nullptr) session_.bind({name}, *unpaired);
      return;
    }
    const std::string others = name + (unpaired == nullptr ? "_rest" : "_files");
    if (unpaired != nullptr) session_.bind({others}, *unpaired);
    session_.keep(name + "_marked", marked.select(session_), width);
    session_.create_view(
        {name}, std::format("SELECT {0} FROM {1} AS t({0}) UNION ALL SELECT {0} FROM {2}_marked",
                            sql::numbered("c", width), others, name));
  }

  // Over c0, c1, ….
  [[nodiscard]] Strings key_forms(const Fields& columns, const Fields& other_side) const {
    Strings forms;
    for (const std::string& name : diff_.key) {
      const Field* column = find_named(columns, name);
      forms.push_back(comparable(session_.flavour(), std::format("c{}", column - columns.data()),
                                 column->type, find_named(other_side, name)->type));
    }
    return forms;
  }

  // Whether a key among the differences also belongs to a row that was paired off.
  bool shares_keys_with_pairs(const Scan& after) {
    const Strings forms = key_forms(new_columns_, old_columns_);
    const std::string columns = sql::numbered("c", new_columns_.size());
    const std::string keys = std::format(
        R"((SELECT {} FROM "after" AS t({}) UNION ALL SELECT {} FROM "before" AS t({})) AS k({}))",
        join(forms), columns, join(key_forms(old_columns_, new_columns_)),
        sql::numbered("c", old_columns_.size()), sql::numbered("k", forms.size()));
    const Json counts = session_.rows("SELECT count(*), count(COLUMNS(*)) FROM " + keys)[0];
    if (counts[0] == 0) return false;
    Strings matches;
    for (const auto& [position, form] : std::views::enumerate(forms)) {
      // Only with `=` does DuckDB pass over the row groups that the keys are not in.
      const bool is_plain = counts[position + 1] == counts[0] &&
                            !find_named(new_columns_, diff_.key[position])->type.nested();
      matches.push_back(
          std::format("({}) {} k{}", form, is_plain ? "=" : "IS NOT DISTINCT FROM", position));
    }
    session_.bind({"whole"}, after);
    return session_.rows(std::format(
               R"(SELECT count(*) > (SELECT count(*) FROM "after") FROM whole AS t({}) )"
               "SEMI JOIN {} ON {}",
               columns, keys, join(matches, " AND ")))[0][0] == true;
  }

  DuckDbSession& session_;
  const TableDiff& diff_;
  int64_t large_rows_;
  const Fields& old_columns_;
  const Fields& new_columns_;
  Scan old_rows_;
  Scan new_rows_;
  Sides sides_;
};

}  // namespace

Sides bind_sides(DuckDbSession& session, const TableState& before, const TableState& after,
                 const TableDiff& diff, int64_t in_step_from_rows, bool may_spare) {
  if (before.table)
    return SideBinder(session, before, after, diff, in_step_from_rows).bind(may_spare);
  session.bind_empty({"before"}, after.schema().fields);
  session.bind({"after"}, plan_scan(session.storage(), after));
  return {};
}

}  // namespace reble
