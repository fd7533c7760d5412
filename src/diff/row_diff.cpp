#include "diff/row_diff.h"

#include <format>
#include <ranges>

#include "diff/float_sql.h"
#include "diff/long_values.h"
#include "diff/sample_kinds.h"
#include "diff/samples.h"
#include "engine/duckdb/sql_text.h"

// In this SQL the old columns are b0, b1, … and the new ones a0, a1, …. Both ways of matching end
// in the table "delta", which has one row for each difference and marks the sides that it is on.
namespace reble {
namespace {

// Each takes DuckDB a fifth of a megabyte more. Beyond, only the samples are shortened.
constexpr int64_t kMostShortenedColumns = 500;

using Shared = SharedColumn;

class RowDiffer {
 public:
  RowDiffer(EngineSession& session, const Fields& before, const Fields& after,
            const DiffOptions& options, KeptValues kept, SparedColumns* spared, TableDiff& diff)
      : session_(session),
        before_(before),
        after_(after),
        diff_(diff),
        spared_(spared),
        shortens_(kept == KeptValues::Shortened &&
                  std::ranges::count_if(after, may_be_long, &Field::type) <= kMostShortenedColumns),
        old_rows_(
            std::format("(SELECT * FROM before AS t({}))", sql::numbered("b", before.size()))),
        new_rows_(std::format("(SELECT * FROM after AS t({}))", sql::numbered("a", after.size()))),
        shared_(shared_columns(session.flavour(), before, after, diff, options)) {
    for (const Shared& column : shared_) (column.is_key ? keys_ : values_).push_back(column);
    if (std::ranges::any_of(values_, &Shared::has_tolerance))
      diff_.tolerance = *options.leniency.tolerance;
    std::erase_if(values_, [&](const Shared& value) { return is_spared(value.new_column); });
  }

  std::string run(std::optional<int64_t> sample_limit, bool key_is_known_to_repeat) {
    const Json sizes = session_.rows(std::format(
        "SELECT (SELECT count(*) FROM {}), (SELECT count(*) FROM {})", old_rows_, new_rows_))[0];
    diff_.rows_after += sizes[1].get<int64_t>();
    const bool is_joined = !keys_.empty() && join_on_unique_key(sizes[0], sizes[1]);
    const bool repeats = !keys_.empty() && !is_joined;
    if (repeats || key_is_known_to_repeat) {
      diff_.warnings.push_back(std::format(
          "the key ({}) is not unique, so equal rows are paired first", join(diff_.key)));
    }
    // With every column ignored, rows still pair off by their number.
    if (shared_.empty() && ignores_shared_column()) shared_.push_back(no_column());
    if (!is_joined) {
      if (!shared_.empty()) cancel_equal_and_near_rows();
      if (repeats) {
        keep_matched(with_near_pairs(matched_sql(keys_, true)));
      } else {
        keep("delta", with_near_pairs(unmatched_sql()));
      }
      count();
    }
    count_last_digits(sample_limit != 0);
    if (sample_limit != 0) sample(sample_limit, repeats);
    return diff_.last_digits.rows == 0
               ? "true"
               : std::format("(in_old IS NULL OR in_new IS NULL OR {})", is_changed());
  }

 private:
  [[nodiscard]] bool ignores_shared_column() const {
    return std::ranges::any_of(diff_.ignored, [&](const std::string& name) {
      return find_named(before_, name) != nullptr && find_named(after_, name) != nullptr;
    });
  }

  [[nodiscard]] bool is_spared(const std::string& column) const {
    return spared_ != nullptr && spared_->has(column);
  }

  void keep(const std::string& name, const std::string& select) {
    session_.keep(name, select, spared_ == nullptr ? before_.size() + after_.size() : 1);
  }

  // The values are compared before they are shortened.
  void keep_matched(const std::string& rows) {
    if (!shortens_ && spared_ == nullptr) {
      keep("delta", rows);
      return;
    }
    ValueCutter cutter;
    Strings kept{spared_ == nullptr ? "in_old, in_new" : "in_old, in_new, place"};
    for (const auto& [prefix, columns, column_of_key] :
         {std::tuple{"b", &before_, &Shared::old_column}, {"a", &after_, &Shared::new_column}}) {
      for (const Field& column : aliased(prefix, *columns)) {
        if (is_spared(column.name)) continue;
        kept.push_back(std::ranges::contains(keys_, column.name, column_of_key)
                           ? column.name
                           : cutter.cut(column.name, column.type));
      }
    }
    for (Shared& value : values_) {
      if (!value.may_be_long) continue;
      value.differs_in_delta = "differs_" + value.new_column;
      kept.push_back(value.differs + " AS " + value.differs_in_delta);
    }
    keep_shortened("delta", kept, cutter, rows);
  }

  void keep_shortened(const std::string& name, const Strings& columns, const ValueCutter& cutter,
                      const std::string& rows) {
    keep(name,
         std::format("SELECT {}, {} AS is_cut FROM ({})", join(columns), cutter.is_cut(), rows));
    is_shortened_ = session_.rows("SELECT bool_or(is_cut) FROM " + name)[0][0] == true;
  }

  bool join_on_unique_key(int64_t old_count, int64_t new_count) {
    if (spared_ != nullptr) {
      keep_matched(std::format(
          "SELECT *, true AS in_old, true AS in_new FROM {} JOIN {} USING (place) WHERE {}",
          old_rows_, new_rows_, any_column(values_, &Shared::is_unequal)));
      count();
      return true;
    }
    // A join on a key that repeats may be of any size.
    if (const auto joined = session_.tally(difference_sql(), old_count + new_count))
      return join_and_tally(*joined, old_count, new_count);
    if (key_repeats(old_rows_, &Shared::old_form) || key_repeats(new_rows_, &Shared::new_form))
      return false;
    keep_matched(matched_sql(keys_, false));
    count();
    return true;
  }

  // Testing the key beforehand costs as much as the join. Each row is in the join exactly once
  // unless its key repeats on the other side, so the join's size tells.
  bool join_and_tally(const RowTally& joined, int64_t old_count, int64_t new_count) {
    try {
      keep_matched(std::format("{} WHERE {}", join_sql(keys_, false), joined.condition));
    } catch (const Error&) {
      if (joined.rows <= joined.limit) throw;
      return false;
    }
    count();
    return joined.rows == old_count + diff_.added && joined.rows == new_count + diff_.removed &&
           (diff_.added < 2 || !key_repeats("delta WHERE in_old IS NULL", &Shared::new_form)) &&
           (diff_.removed < 2 || !key_repeats("delta WHERE in_new IS NULL", &Shared::old_form));
  }

  bool key_repeats(const std::string& rows, std::string Shared::* form) {
    return !session_
                .rows(std::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1", rows,
                                  listed(keys_, form)))
                .empty();
  }

  // An aggregate that gives the column's value in one of a group's rows on that side, and for all
  // columns in the same row. DuckDB gives each FILTER room for the inputs of every aggregate.
  [[nodiscard]] std::string of_one_row(const std::string& column, const Type& type,
                                       int sign) const {
    if (!session_.flavour().has_arg_min_null)
      return std::format("first({}) FILTER (WHERE side = {})", column, sign);
    // Only as a double does a float keep the sign of its zero.
    if (type.kind == Kind::Float)
      return sql::cast(of_one_row(column + "::DOUBLE", {.kind = Kind::Double}, sign), type);
    return std::format("arg_{}_null({}, side)", sign < 0 ? "min" : "max", column);
  }

  // Without a unique key, rows that differ only in last digits must be found by their values.
  void cancel_equal_and_near_rows() {
    const std::pair all_rows(old_rows_, new_rows_);
    cancel_equal_rows(shortens_);
    if (std::ranges::none_of(values_, sets_last_digits_apart)) return;
    for (int grid = 0; grid < kFloatGrids; ++grid) {
      SharedColumns near = shared_;
      for (Shared& column : near | std::views::filter(sets_last_digits_apart)) {
        column.old_form =
            float_range_sql(session_.flavour(), column.old_column, *column.last_digits, grid);
        column.new_form =
            float_range_sql(session_.flavour(), column.new_column, *column.last_digits, grid);
      }
      // The hashes only spare the join, in the usual case that no row has a near one.
      if (session_
              .rows(std::format("SELECT 1 FROM {} WHERE hash({}) IN (SELECT hash({}) FROM {}) "
                                "LIMIT 1",
                                old_rows_, listed(near, &Shared::old_form),
                                listed(near, &Shared::new_form), new_rows_))
              .empty())
        continue;
      if (std::exchange(is_shortened_, false)) {
        std::tie(old_rows_, new_rows_) = all_rows;
        cancel_equal_rows(false);
      }
      pair_near_rows(near, std::format("near_{}", grid));
    }
  }

  static bool sets_last_digits_apart(const Shared& column) {
    return column.last_digits.has_value();
  }

  // Takes those pairs out of both sides.
  void pair_near_rows(const SharedColumns& near, const std::string& name) {
    const SharedColumns floats(std::from_range,
                               values_ | std::views::filter(sets_last_digits_apart));
    keep(name,
         std::format("SELECT {}, coalesce(in_old AND in_new AND NOT {}, false) AS is_near "
                     "FROM ({})",
                     both_sides(), any_column(floats, &Shared::differs), join_sql(near, true)));
    near_pairs_ += std::format(" UNION ALL SELECT {} FROM {} WHERE is_near", both_sides(), name);
    old_rows_ = std::format("(SELECT {} FROM {} WHERE in_old AND NOT is_near)",
                            sql::numbered("b", before_.size()), name);
    new_rows_ = std::format("(SELECT {} FROM {} WHERE in_new AND NOT is_near)",
                            sql::numbered("a", after_.size()), name);
  }

  [[nodiscard]] std::string both_sides() const {
    return std::format("{}, {}, in_old, in_new", sql::numbered("b", before_.size()),
                       sql::numbered("a", after_.size()));
  }

  [[nodiscard]] std::string with_near_pairs(const std::string& rows) const {
    return near_pairs_.empty()
               ? rows
               : std::format("SELECT {} FROM ({}){}", both_sides(), rows, near_pairs_);
  }

  // Leaves on each side only the rows that the other has fewer of.
  void cancel_equal_rows(bool may_shorten) {
    Strings old_forms;
    Strings new_forms;
    std::map<std::string, std::string> grouped;  // Columns that are their own comparable form.
    for (const Shared& column : shared_) {
      const std::string form = std::format("f{}", old_forms.size());
      old_forms.push_back(column.old_form + " AS " + form);
      new_forms.push_back(column.new_form + " AS " + form);
      if (column.old_form == column.old_column && column.new_form == column.new_column) {
        grouped[column.old_column] = grouped[column.new_column] = form;
      }
    }
    Strings kept{"CAST(sum(side) AS BIGINT) AS surplus", sql::numbered("f", shared_.size())};
    ValueCutter cutter;
    Strings shortened{"surplus"};
    const auto side = [&](char prefix, const Fields& columns_of_side, int sign, Strings& own,
                          Strings& other) {
      Strings columns;
      for (size_t i = 0; i < columns_of_side.size(); ++i) {
        const std::string column = std::format("{}{}", prefix, i);
        columns.push_back(grouped.contains(column) ? grouped[column] + " AS " + column : column);
        if (!grouped.contains(column) || sign > 0)
          shortened.push_back(cutter.cut(grouped.contains(column) ? grouped[column] : column,
                                         columns_of_side[i].type));
        if (grouped.contains(column)) continue;
        own.push_back(column);
        other.push_back("NULL AS " + column);
        kept.push_back(
            std::format("{} AS {}", of_one_row(column, columns_of_side[i].type, sign), column));
      }
      return std::format(
          "(SELECT {} FROM (SELECT *, {} FROM surplus WHERE surplus * {} > 0))", join(columns),
          fill(session_.flavour().repeat_row, std::format("surplus * {}", sign)), sign);
    };
    const std::string old_left = side('b', before_, -1, old_forms, new_forms);
    const std::string new_left = side('a', after_, 1, new_forms, old_forms);
    const std::string surplus = std::format(
        "SELECT {} FROM (SELECT {}, -1 AS side FROM {} UNION ALL SELECT {}, 1 FROM {}) "
        "GROUP BY {} HAVING sum(side) <> 0",
        join(kept), join(old_forms), old_rows_, join(new_forms), new_rows_,
        sql::numbered("f", shared_.size()));
    const bool is_compared_again =
        !keys_.empty() || std::ranges::any_of(values_, &Shared::has_tolerance);
    if (may_shorten && !is_compared_again) {
      keep_shortened("surplus", shortened, cutter, surplus);
    } else {
      keep("surplus", surplus);
    }
    old_rows_ = old_left;
    new_rows_ = new_left;
  }

  std::string unmatched_sql() {
    SharedColumns exact = values_;
    if (std::erase_if(exact, [](const Shared& value) { return value.has_tolerance; }) > 0) {
      // Rows that agree in all but floats are paired, to see whether those are close.
      if (exact.empty()) exact.push_back(no_column());
      keep("pairs", matched_sql(exact, true));
      old_rows_ = "pairs WHERE in_old";
      new_rows_ = "pairs WHERE in_new";
    }
    return std::format(
        "SELECT {}, {}, true AS in_old, NULL AS in_new FROM {} UNION ALL SELECT {}, {}, NULL, true "
        "FROM {}",
        sql::numbered("b", before_.size()), sql::numbered("NULL AS a", after_.size()), old_rows_,
        sql::numbered("NULL AS b", before_.size()), sql::numbered("a", after_.size()), new_rows_);
  }

  // Engines differ on where NULL goes.
  static std::string in_order(const SharedColumns& columns, std::string Shared::* form) {
    return listed(columns, [&](const Shared& column) { return column.*form + " NULLS LAST"; });
  }

  [[nodiscard]] std::string matched_sql(const SharedColumns& keys, bool repeats) const {
    return std::format("{} WHERE {}", join_sql(keys, repeats), difference_sql());
  }

  [[nodiscard]] std::string difference_sql() const {
    return "in_old IS NULL OR in_new IS NULL OR " + any_column(values_, &Shared::is_unequal);
  }

  [[nodiscard]] std::string join_sql(const SharedColumns& keys, bool repeats) const {
    // Rows that share a key are paired off in order.
    const auto side = [&](const std::string& rows, std::string Shared::* form,
                          std::string_view tag) {
      const std::string turn =
          std::format(", row_number() OVER (PARTITION BY {} ORDER BY {}) AS turn_{}",
                      listed(keys, form), in_order(shared_, form), tag);
      return std::format("(SELECT *, true AS in_{}{} FROM {})", tag, repeats ? turn : "", rows);
    };
    const auto same = [](const Shared& key) {
      return std::format("({} IS NOT DISTINCT FROM {})", key.old_form, key.new_form);
    };
    return std::format("SELECT * FROM {} FULL JOIN {} ON {}{}",
                       side(old_rows_, &Shared::old_form, "old"),
                       side(new_rows_, &Shared::new_form, "new"), listed(keys, same, " AND "),
                       repeats ? " AND turn_old = turn_new" : "");
  }

  // With a FILTER for each column, DuckDB's memory would grow with the square of their number.
  void count() {
    const auto per_column = [](const Shared& value) {
      return std::format(", count(CASE WHEN in_old AND in_new AND {} THEN 1 END)",
                         value.differs_in_delta);
    };
    const Json counts =
        session_.rows(std::format("SELECT count(*) - count(in_old), count(*) - count(in_new), "
                                  "count(CASE WHEN in_old AND in_new THEN 1 END){} FROM delta",
                                  listed(values_, per_column, "")))[0];
    diff_.added = counts[0];
    diff_.removed = counts[1];
    diff_.changed = counts[2];
    diff_.columns_changed.clear();
    for (size_t i = 0; i < values_.size(); ++i) {
      if (counts[3 + i] != 0) diff_.columns_changed[values_[i].name] = counts[3 + i];
    }
  }

  [[nodiscard]] SharedColumns changed_columns() const {
    SharedColumns changed = values_;
    std::erase_if(changed,
                  [&](const Shared& value) { return !diff_.columns_changed.contains(value.name); });
    return changed;
  }

  [[nodiscard]] std::string is_changed() const {
    return any_column(changed_columns(), &Shared::differs_in_delta);
  }

  // Takes the pairs that differ only in last digits out of the changed rows.
  void count_last_digits(bool with_example) {
    const SharedColumns floats(std::from_range,
                               values_ | std::views::filter(sets_last_digits_apart));
    if (floats.empty() || diff_.changed == 0 ||
        std::ranges::contains(diff_.columns_changed, Json(diff_.changed)))
      return;
    const std::string rows = "delta WHERE in_old AND in_new AND NOT " + is_changed();
    const auto per_column = [](const Shared& value) {
      return std::format("count(CASE WHEN {} THEN 1 END)", value.is_unequal);
    };
    const Json counts = session_.rows(
        std::format("SELECT {}, count(*) FROM {}", listed(floats, per_column), rows))[0];
    LastDigits& found = diff_.last_digits;
    found.rows = counts.back();
    diff_.changed -= found.rows;
    for (const auto& [position, column] : std::views::enumerate(floats)) {
      if (counts[position] == 0) continue;
      found.columns[column.name] = counts[position];
      if (!with_example || !found.example.is_null()) continue;
      const Json pair = session_.rows(
          std::format("SELECT {}, {} FROM {} AND {} ORDER BY 1, 2 LIMIT 1", column.old_column,
                      column.new_column, rows, column.is_unequal))[0];
      found.example = {{"column", column.name}, {"before", pair[0]}, {"after", pair[1]}};
    }
  }

  // Inserting by name would search the members each time.
  static Json row_object(const Fields& columns, Json& row, size_t first) {
    Json::object_t members;
    members.reserve(columns.size());
    for (const Field& column : columns) members.emplace_back(column.name, std::move(row[first++]));
    return members;
  }

  static Fields aliased(std::string_view prefix, const Fields& columns) {
    Fields aliases;
    for (const Field& column : columns)
      aliases.push_back({.name = std::format("{}{}", prefix, aliases.size()), .type = column.type});
    return aliases;
  }

  void sample(std::optional<int64_t> limit, bool key_is_shared) {
    SharedColumns order = keys_.empty() ? shared_ : keys_;
    if (key_is_shared) order.append_range(values_);
    const auto has_choice = [&](int64_t available) {
      return limit && available > std::min(*limit, kRowsAtAGlance);
    };
    const auto fetch = [&](SampleQuery query, std::string Shared::* form, int64_t available) {
      query.order = Strings(std::from_range, order | std::views::transform(form));
      Sample taken = take_sample(session_, query, available, limit);
      is_shortened_ |= taken.is_shortened;
      return std::move(taken.rows);
    };
    const auto of_one_side = [&](const Fields& columns, const char* filter, int64_t available) {
      const Strings names(std::from_range, columns | std::views::transform(&Field::name));
      return SampleQuery{
          .filter = filter,
          .columns = columns,
          .kind = has_choice(available) ? kind_of_nulls_sql(session_, names, filter) : ""};
    };
    const Fields old_columns = aliased("b", before_);
    Fields columns = aliased("a", after_);
    for (Json& row :
         fetch(of_one_side(columns, "in_old IS NULL", diff_.added), &Shared::new_form, diff_.added))
      diff_.added_rows.push_back(row_object(after_, row, 0));
    for (Json& row : fetch(of_one_side(old_columns, "in_new IS NULL", diff_.removed),
                           &Shared::old_form, diff_.removed))
      diff_.removed_rows.push_back(row_object(before_, row, 0));
    columns.append_range(old_columns);
    const size_t first_mark = columns.size();
    const SharedColumns marked = changed_columns();
    for (const Shared& value : marked)
      columns.push_back({.name = value.differs_in_delta, .type = {.kind = Kind::Boolean}});
    const SampleQuery changed{
        .filter = "in_old AND in_new" + (diff_.last_digits.rows == 0 ? "" : " AND " + is_changed()),
        .columns = columns,
        .kind = has_choice(diff_.changed) ? kind_of_change_sql(marked) : "",
        .spared = spared_};
    for (Json& row : fetch(changed, &Shared::new_form, diff_.changed)) {
      diff_.changed_rows.push_back(row_object(after_, row, 0));
      diff_.changed_rows_before.push_back(row_object(before_, row, after_.size()));
      Json& differing = diff_.changed_columns.emplace_back(Json::array());
      for (size_t i = 0; i < marked.size(); ++i) {
        if (row[first_mark + i] == true) differing.push_back(marked[i].name);
      }
    }
    if (is_shortened_) diff_.warnings.emplace_back(kShortenedSamples);
  }

  EngineSession& session_;
  const Fields& before_;
  const Fields& after_;
  TableDiff& diff_;
  SparedColumns* spared_;
  bool shortens_;
  bool is_shortened_ = false;
  std::string old_rows_;
  std::string new_rows_;
  SharedColumns shared_;
  SharedColumns keys_;
  SharedColumns values_;
  std::string near_pairs_;  // Further branches of a union.
};

}  // namespace

std::string diff_rows(EngineSession& session, const Fields& before, const Fields& after,
                      const DiffOptions& options, bool key_is_known_to_repeat, TableDiff& diff,
                      KeptValues kept, SparedColumns* spared) {
  return RowDiffer(session, before, after, options, kept, spared, diff)
      .run(options.sample_limit, key_is_known_to_repeat);
}

}  // namespace reble
