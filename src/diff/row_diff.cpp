#include "diff/row_diff.h"

#include <cstring>
#include <format>
#include <ranges>

#include "diff/comparable.h"
#include "diff/delta_export.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"

// In this SQL the old columns are b0, b1, … and the new ones a0, a1, …. Both ways of matching end
// in the table "delta", which has one row for each difference and marks the sides that it is on.
namespace reble {
namespace {

// A column that both sides have.
struct Shared {
  std::string name;
  std::string old_column;
  std::string new_column;
  std::string old_form;
  std::string new_form;
  bool is_key = false;
  double tolerance = 0;

  [[nodiscard]] std::string differs() const {
    std::string distinct = std::format("({} IS DISTINCT FROM {})", old_form, new_form);
    if (tolerance == 0) return distinct;
    return std::format(
        "({0} AND (isfinite({1}) AND isfinite({2}) AND abs({1}::DOUBLE - {2}::DOUBLE) <= "
        "'{3}'::DOUBLE * greatest(1, abs({1}::DOUBLE), abs({2}::DOUBLE))) IS NOT TRUE)",
        distinct, old_column, new_column, tolerance);
  }
};

// Stands in where SQL needs something to group by.
Shared no_column() { return {.old_form = "CAST(0 AS INTEGER)", .new_form = "CAST(0 AS INTEGER)"}; }

template <typename Range, typename Text>
std::string listed(Range&& items, Text text, std::string_view separator = ", ") {
  return join(items | std::views::transform(text), separator);
}

// Passes a condition on, and counts the rows that it is asked about. Past the limit it stops the
// query, since a join on a key that repeats may be of any size.
class RowTally : public duck::RowFunction {
 public:
  explicit RowTally(int64_t limit) : limit_(limit) {}

  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] bool is_over_limit() const { return rows_ > limit_; }

  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override {
    rows_ += static_cast<int64_t>(rows);
    if (is_over_limit()) throw Error("the key repeats");
    std::memcpy(duckdb_vector_get_data(result), duckdb_vector_get_data(arguments[0]),
                rows * sizeof(bool));
  }

 private:
  int64_t limit_;
  std::atomic<int64_t> rows_ = 0;
};

class RowDiffer {
 public:
  RowDiffer(Session& session, const Fields& before, const Fields& after, const Leniency& leniency,
            TableDiff& diff)
      : session_(session),
        before_(before),
        after_(after),
        diff_(diff),
        old_rows_(std::format("(FROM \"before\" AS t({}))", sql::numbered("b", before.size()))),
        new_rows_(std::format("(FROM \"after\" AS t({}))", sql::numbered("a", after.size()))) {
    for (const auto& [position, column] : std::views::enumerate(after)) {
      const Field* old = find_named(before, column.name);
      if (old == nullptr) continue;
      if (leniency.ignores(diff.table, column.name)) {
        ignores_any_ = true;
        continue;
      }
      const std::string old_column = std::format("b{}", old - before.data());
      const std::string new_column = std::format("a{}", position);
      shared_.push_back({column.name, old_column, new_column,
                         comparable(old_column, old->type, column.type),
                         comparable(new_column, column.type, old->type),
                         std::ranges::contains(diff.key, column.name)});
      if (!shared_.back().is_key && column.type.floating() && old->type.floating())
        shared_.back().tolerance = leniency.tolerance;
      (shared_.back().is_key ? keys_ : values_).push_back(shared_.back());
    }
  }

  void run(std::optional<int64_t> sample_limit, bool key_is_known_to_repeat) {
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
    if (shared_.empty() && ignores_any_) shared_.push_back(no_column());
    if (!is_joined) {
      if (!shared_.empty()) cancel_equal_rows();
      session_.rows("CREATE OR REPLACE TEMP TABLE delta AS " +
                    (repeats ? matched_sql(keys_, true) : unmatched_sql()));
      count();
    }
    if (sample_limit != 0) sample(sample_limit ? std::format("LIMIT {}", *sample_limit) : "");
  }

 private:
  // Testing the key beforehand would cost as much as the join. Each row is in the join exactly once
  // unless its key repeats on the other side, so the join's size tells.
  bool join_on_unique_key(int64_t old_count, int64_t new_count) {
    const auto joined = std::make_shared<RowTally>(old_count + new_count);
    try {
      session_.rows(
          std::format("CREATE TEMP TABLE delta AS {} WHERE {}", join_sql(keys_, false),
                      session_.connection().call_sql(joined, duck::FunctionTable::Result::Boolean,
                                                     difference_sql())));
    } catch (const Error&) {
      if (!joined->is_over_limit()) throw;
      return false;
    }
    count();
    return joined->rows() == old_count + diff_.added &&
           joined->rows() == new_count + diff_.removed &&
           (diff_.added < 2 || !key_repeats("delta WHERE in_old IS NULL", &Shared::new_form)) &&
           (diff_.removed < 2 || !key_repeats("delta WHERE in_new IS NULL", &Shared::old_form));
  }

  bool key_repeats(const std::string& rows, std::string Shared::* form) {
    return !session_
                .rows(std::format("SELECT 1 FROM {} GROUP BY {} HAVING count(*) > 1 LIMIT 1", rows,
                                  listed(keys_, form)))
                .empty();
  }

  // Leaves on each side only the rows that the other has fewer of.
  void cancel_equal_rows() {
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
    const auto side = [&](char prefix, size_t width, int sign, Strings& select) {
      Strings columns;
      for (size_t i = 0; i < width; ++i) {
        const std::string column = std::format("{}{}", prefix, i);
        columns.push_back(grouped.contains(column) ? grouped[column] + " AS " + column : column);
        if (grouped.contains(column)) continue;
        select.push_back(column);
        kept.push_back(std::format("first({0}) FILTER (side = {1}) AS {0}", column, sign));
      }
      select.push_back(std::format("{} AS side", sign));
      return std::format(
          "(SELECT {} FROM (SELECT *, unnest(range(surplus * {})) FROM surplus WHERE surplus * {} "
          "> 0))",
          join(columns), sign, sign);
    };
    const std::string old_left = side('b', before_.size(), -1, old_forms);
    const std::string new_left = side('a', after_.size(), 1, new_forms);
    session_.rows(
        std::format("CREATE TEMP TABLE surplus AS SELECT {} FROM (SELECT {} FROM {} UNION ALL BY "
                    "NAME SELECT {} FROM {}) "
                    "GROUP BY {} HAVING sum(side) <> 0",
                    join(kept), join(old_forms), old_rows_, join(new_forms), new_rows_,
                    sql::numbered("f", shared_.size())));
    old_rows_ = old_left;
    new_rows_ = new_left;
  }

  [[nodiscard]] std::string unmatched_sql() const {
    std::vector<Shared> exact = values_;
    if (std::erase_if(exact, [](const Shared& value) { return value.tolerance > 0; }) == 0) {
      return std::format(
          "SELECT *, true AS in_old FROM {} UNION ALL BY NAME SELECT *, true AS in_new FROM {}",
          old_rows_, new_rows_);
    }
    // Rows that agree in all but floats are paired, to see whether those are close.
    if (exact.empty()) exact.push_back(no_column());
    return std::format(
        "WITH pairs AS MATERIALIZED ({}) SELECT {}, in_old FROM pairs WHERE in_old "
        "UNION ALL BY NAME SELECT {}, in_new FROM pairs WHERE in_new",
        matched_sql(exact, true), sql::numbered("b", before_.size()),
        sql::numbered("a", after_.size()));
  }

  [[nodiscard]] std::string matched_sql(const std::vector<Shared>& keys, bool repeats) const {
    return std::format("{} WHERE {}", join_sql(keys, repeats), difference_sql());
  }

  [[nodiscard]] std::string difference_sql() const {
    return "in_old IS NULL OR in_new IS NULL" +
           listed(values_, [](const Shared& value) { return " OR " + value.differs(); }, "");
  }

  [[nodiscard]] std::string join_sql(const std::vector<Shared>& keys, bool repeats) const {
    // Rows that share a key are paired off in order.
    const auto side = [&](const std::string& rows, std::string Shared::* form,
                          std::string_view tag) {
      const std::string turn =
          std::format(", row_number() OVER (PARTITION BY {} ORDER BY {}) AS turn_{}",
                      listed(keys, form), listed(shared_, form), tag);
      return std::format("(SELECT *, true AS in_{}{} FROM {})", tag, repeats ? turn : "", rows);
    };
    const auto same = [](const Shared& key) {
      return std::format("({} IS NOT DISTINCT FROM {})", key.old_form, key.new_form);
    };
    return std::format("FROM {} FULL JOIN {} ON {}{}", side(old_rows_, &Shared::old_form, "old"),
                       side(new_rows_, &Shared::new_form, "new"), listed(keys, same, " AND "),
                       repeats ? " AND turn_old = turn_new" : "");
  }

  void count() {
    const auto per_column = [](const Shared& value) {
      return std::format(", count(*) FILTER (in_old AND in_new AND {})", value.differs());
    };
    const Json counts = session_.rows(
        std::format("SELECT count(*) FILTER (in_old IS NULL), count(*) FILTER (in_new IS NULL), "
                    "count(*) FILTER (in_old AND in_new){} FROM delta",
                    listed(values_, per_column, "")))[0];
    diff_.added = counts[0];
    diff_.removed = counts[1];
    diff_.changed = counts[2];
    diff_.columns_changed.clear();
    for (size_t i = 0; i < values_.size(); ++i) {
      if (counts[3 + i] != 0) diff_.columns_changed[values_[i].name] = counts[3 + i];
    }
  }

  static Json row_object(const Fields& columns, const Json& row, size_t first) {
    Json object = Json::object();
    for (const Field& column : columns) object[column.name] = row[first++];
    return object;
  }

  void sample(const std::string& limit) {
    const std::string old_columns = sql::numbered("b", before_.size());
    const std::string new_columns = sql::numbered("a", after_.size());
    const auto fetch = [&](const std::string& columns, std::string_view filter,
                           std::string Shared::* key) {
      return session_.rows(std::format("SELECT {} FROM delta WHERE {} ORDER BY {} {}", columns,
                                       filter, keys_.empty() ? "ALL" : listed(keys_, key), limit));
    };
    for (const Json& row : fetch(new_columns, "in_old IS NULL", &Shared::new_column)) {
      diff_.added_rows.push_back(row_object(after_, row, 0));
    }
    for (const Json& row : fetch(old_columns, "in_new IS NULL", &Shared::old_column)) {
      diff_.removed_rows.push_back(row_object(before_, row, 0));
    }
    if (diff_.changed == 0) return;
    const std::string columns =
        std::format("{}, {}, [{}]", new_columns, old_columns, listed(values_, &Shared::differs));
    for (const Json& row : fetch(columns, "in_old AND in_new", &Shared::new_column)) {
      diff_.changed_rows.push_back(row_object(after_, row, 0));
      diff_.changed_rows_before.push_back(row_object(before_, row, after_.size()));
      Json& differing = diff_.changed_columns.emplace_back(Json::array());
      for (size_t i = 0; i < values_.size(); ++i) {
        if (row.back()[i] == true) differing.push_back(values_[i].name);
      }
    }
  }

  Session& session_;
  const Fields& before_;
  const Fields& after_;
  TableDiff& diff_;
  std::string old_rows_;
  std::string new_rows_;
  std::vector<Shared> shared_;
  std::vector<Shared> keys_;
  std::vector<Shared> values_;
  bool ignores_any_ = false;
};

}  // namespace

void diff_rows(Session& session, const Fields& before, const Fields& after,
               const DiffOptions& options, bool key_is_known_to_repeat, TableDiff& diff) {
  RowDiffer(session, before, after, options.leniency, diff)
      .run(options.sample_limit, key_is_known_to_repeat);
  if (!options.export_file.empty())
    export_delta(session, before, after, diff.key, options.export_file);
}

}  // namespace reble
