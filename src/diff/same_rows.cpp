#include "diff/same_rows.h"

#include <format>

#include "diff/in_step.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

std::string quoted_names(const Fields& columns) {
  Strings names;
  for (const Field& column : columns) names.push_back(sql::name(column.name));
  return join(names);
}

// DuckDB gives a sort key back in its normal form, in which -0.0 is 0.0, so floats go as payload.
std::string sorted(const Fields& columns) {
  bool has_floats = false;
  for_each_field(columns, [&](const Field& field) { has_floats |= field.type.floating(); });
  return has_floats ? std::format("ORDER BY row({})", quoted_names(columns)) : "ORDER BY ALL";
}

// Each side has a session of its own, so that both can be read at once.
class BothSides {
 public:
  BothSides(Engine& engine, Storage& storage, const std::array<CountedScan, 2>& sides)
      : before_(engine, storage), after_(engine, storage), rows_(sides[0].rows) {
    before_.bind({"side"}, sides[0].scan);
    after_.bind({"side"}, sides[1].scan);
  }

  std::optional<size_t> first_unequal(const Fields& columns, std::string_view order = {}) {
    const std::string select = std::format("SELECT {} FROM side {}", quoted_names(columns), order);
    ColumnPairs pairs;
    for (size_t i = 0; i < columns.size(); ++i) pairs.emplace_back(i, i);
    RowCursor before(before_.connection(), select, rows_);
    RowCursor after(after_.connection(), select, rows_);
    return first_unequal_column(before, after, pairs);
  }

  // A hash cannot prove that rows are equal, but it can prove that they differ in any order. Gives
  // the verdict on each column by itself, and then on whole rows.
  std::vector<bool> hashes_differ(const Fields& columns) {
    Strings sums;
    for (const Field& column : columns) sums.push_back(sql::name(column.name));
    sums.push_back(quoted_names(columns));
    for (std::string& sum : sums) sum = std::format("CAST(sum(hash({})) AS VARCHAR)", sum);
    const std::string select = std::format("SELECT {} FROM side", join(sums));
    const Json before = before_.rows(select)[0];
    const Json after = after_.rows(select)[0];
    std::vector<bool> verdicts;
    while (verdicts.size() < sums.size())
      verdicts.push_back(before[verdicts.size()] != after[verdicts.size()]);
    return verdicts;
  }

 private:
  DuckDbSession before_;
  DuckDbSession after_;
  int64_t rows_;
};

}  // namespace

bool SameRows::check(const TableState& before, const TableState& after, const Question& question) {
  // One variant has many layouts, and equal ones such as 1 and 1.0 can be told apart.
  if (holds_kind(question.columns, Kind::Variant)) return false;
  std::unique_lock all(mutex_);
  Pair& pair = pairs_[{after.table->metadata.uuid, before.snapshot_id, after.snapshot_id}];
  all.unlock();
  const std::scoped_lock lock(pair.mutex);
  if (!pair.sides) {
    Scan old_rows = plan_scan(storage_, before);
    Scan new_rows = plan_scan(storage_, after);
    take_shared_files(old_rows, new_rows);
    if (old_rows.bytes() + new_rows.bytes() > question.most_bytes) return false;
    pair.sides = {counted_scan(engine_, storage_, std::move(old_rows)),
                  counted_scan(engine_, storage_, std::move(new_rows))};
  }
  const auto& [old_side, new_side] = *pair.sides;
  if (old_side.rows != new_side.rows) return false;
  return new_side.rows == 0 || compare(pair, question);
}

bool SameRows::compare(Pair& pair, const Question& question) {
  const Fields& columns = question.columns;
  if (std::ranges::any_of(columns, [&](const Field& one) { return pair.changed.contains(one.id); }))
    return false;
  Fields unseen = columns;
  std::erase_if(unseen, [&](const Field& column) { return pair.same_in_step.contains(column.id); });
  if (unseen.empty()) return true;
  BothSides sides(engine_, storage_, *pair.sides);
  const auto unequal = sides.first_unequal(unseen);
  if (!unequal) {
    for (const Field& column : unseen) pair.same_in_step.insert(column.id);
    return true;
  }
  if (question.minds_order) return false;
  // After an edit, the first column that differs in step is likely to be the one that has changed.
  for (const Fields& tried : {Fields{unseen[*unequal]}, columns}) {
    const std::vector<bool> verdicts = sides.hashes_differ(tried);
    for (const auto& [column, differs] : std::views::zip(tried, verdicts)) {
      if (differs) pair.changed.insert(column.id);
    }
    if (std::ranges::contains(verdicts, true)) return false;
  }
  if (const auto answer = question.instead_of_sorting()) return *answer;
  return !sides.first_unequal(columns, sorted(columns));
}

}  // namespace reble
