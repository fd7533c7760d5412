#include "diff/row_diff.h"

#include <cstring>
#include <format>
#include <ranges>

#include "diff/comparable.h"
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
  std::string differs;  // A condition.
};

std::string differs_sql(const SqlFlavour& flavour, const Shared& column) {
  std::string distinct = std::format("({} IS DISTINCT FROM {})", column.old_form, column.new_form);
  if (column.tolerance == 0) return distinct;
  return std::format(
      "({0} AND ({4} AND {5} AND abs({1}::DOUBLE - {2}::DOUBLE) <= "
      "'{3}'::DOUBLE * greatest(1, abs({1}::DOUBLE), abs({2}::DOUBLE))) IS NOT TRUE)",
      distinct, column.old_column, column.new_column, column.tolerance,
      fill(flavour.is_finite, column.old_column), fill(flavour.is_finite, column.new_column));
}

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
  RowDiffer(EngineSession& session, const Fields& before, const Fields& after,
            const Leniency& leniency, TableDiff& diff)
      : session_(session),
        before_(before),
        after_(after),
        diff_(diff),
        old_rows_(
            std::format("(SELECT * FROM before AS t({}))", sql::numbered("b", before.size()))),
        new_rows_(std::format("(SELECT * FROM after AS t({}))", sql::numbered("a", after.size()))) {
    const SqlFlavour& flavour = session.flavour();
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
                         comparable(flavour, old_column, old->type, column.type),
                         comparable(flavour, new_column, column.type, old->type),
                         std::ranges::contains(diff.key, column.name)});
      if (!shared_.back().is_key && column.type.floating() && old->type.floating())
        shared_.back().tolerance = leniency.tolerance;
      shared_.back().differs = differs_sql(flavour, shared_.back());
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
      session_.keep("delta", repeats ? matched_sql(keys_, true) : unmatched_sql());
      count();
    }
    if (sample_limit != 0) sample(sample_limit ? std::format("LIMIT {}", *sample_limit) : "");
  }

 private:
  bool join_on_unique_key(int64_t old_count, int64_t new_count) {
    if (auto* duckdb = dynamic_cast<Session*>(&session_))
      return join_and_tally(*duckdb, old_count, new_count);
    if (key_repeats(old_rows_, &Shared::old_form) || key_repeats(new_rows_, &Shared::new_form))
      return false;
    session_.keep("delta", matched_sql(keys_, false));
    count();
    return true;
  }

  // Testing the key beforehand costs as much as the join. Each row is in the join exactly once
  // unless its key repeats on the other side, so the join's size tells.
  bool join_and_tally(Session& duckdb, int64_t old_count, int64_t new_count) {
    const auto joined = std::make_shared<RowTally>(old_count + new_count);
    try {
      duckdb.keep("delta",
                  std::format("{} WHERE {}", join_sql(keys_, false),
                              duckdb.connection().call_sql(
                                  joined, duck::FunctionTable::Result::Boolean, difference_sql())));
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
    const auto side = [&](char prefix, size_t width, int sign, Strings& own, Strings& other) {
      Strings columns;
      for (size_t i = 0; i < width; ++i) {
        const std::string column = std::format("{}{}", prefix, i);
        columns.push_back(grouped.contains(column) ? grouped[column] + " AS " + column : column);
        if (grouped.contains(column)) continue;
        own.push_back(column);
        other.push_back("NULL AS " + column);
        kept.push_back(std::format("first({0}) FILTER (WHERE side = {1}) AS {0}", column, sign));
      }
      return std::format(
          "(SELECT {} FROM (SELECT *, {} FROM surplus WHERE surplus * {} > 0))", join(columns),
          fill(session_.flavour().repeat_row, std::format("surplus * {}", sign)), sign);
    };
    const std::string old_left = side('b', before_.size(), -1, old_forms, new_forms);
    const std::string new_left = side('a', after_.size(), 1, new_forms, old_forms);
    session_.keep(
        "surplus",
        std::format("SELECT {} FROM (SELECT {}, -1 AS side FROM {} UNION ALL SELECT {}, 1 FROM {}) "
                    "GROUP BY {} HAVING sum(side) <> 0",
                    join(kept), join(old_forms), old_rows_, join(new_forms), new_rows_,
                    sql::numbered("f", shared_.size())));
    old_rows_ = old_left;
    new_rows_ = new_left;
  }

  std::string unmatched_sql() {
    std::vector<Shared> exact = values_;
    if (std::erase_if(exact, [](const Shared& value) { return value.tolerance > 0; }) > 0) {
      // Rows that agree in all but floats are paired, to see whether those are close.
      if (exact.empty()) exact.push_back(no_column());
      session_.keep("pairs", matched_sql(exact, true));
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
  static std::string in_order(const std::vector<Shared>& columns, std::string Shared::* form) {
    return listed(columns, [&](const Shared& column) { return column.*form + " NULLS LAST"; });
  }

  [[nodiscard]] std::string matched_sql(const std::vector<Shared>& keys, bool repeats) const {
    return std::format("{} WHERE {}", join_sql(keys, repeats), difference_sql());
  }

  [[nodiscard]] std::string difference_sql() const {
    return "in_old IS NULL OR in_new IS NULL" +
           listed(values_, [](const Shared& value) { return " OR " + value.differs; }, "");
  }

  [[nodiscard]] std::string join_sql(const std::vector<Shared>& keys, bool repeats) const {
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

  void count() {
    const auto per_column = [](const Shared& value) {
      return std::format(", count(*) FILTER (WHERE in_old AND in_new AND {})", value.differs);
    };
    const Json counts = session_.rows(std::format(
        "SELECT count(*) FILTER (WHERE in_old IS NULL), count(*) FILTER (WHERE in_new IS NULL), "
        "count(*) FILTER (WHERE in_old AND in_new){} FROM delta",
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
                           std::string Shared::* form) {
      const std::string order =
          shared_.empty() ? "" : "ORDER BY " + in_order(keys_.empty() ? shared_ : keys_, form);
      return session_.rows(
          std::format("SELECT {} FROM delta WHERE {} {} {}", columns, filter, order, limit));
    };
    for (const Json& row : fetch(new_columns, "in_old IS NULL", &Shared::new_form)) {
      diff_.added_rows.push_back(row_object(after_, row, 0));
    }
    for (const Json& row : fetch(old_columns, "in_new IS NULL", &Shared::old_form)) {
      diff_.removed_rows.push_back(row_object(before_, row, 0));
    }
    if (diff_.changed == 0) return;
    const std::string columns =
        std::format("{}, {}, {}", new_columns, old_columns, listed(values_, &Shared::differs));
    for (const Json& row : fetch(columns, "in_old AND in_new", &Shared::new_form)) {
      diff_.changed_rows.push_back(row_object(after_, row, 0));
      diff_.changed_rows_before.push_back(row_object(before_, row, after_.size()));
      Json& differing = diff_.changed_columns.emplace_back(Json::array());
      for (size_t i = 0; i < values_.size(); ++i) {
        if (row[after_.size() + before_.size() + i] == true) differing.push_back(values_[i].name);
      }
    }
  }

  EngineSession& session_;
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

void diff_rows(EngineSession& session, const Fields& before, const Fields& after,
               const DiffOptions& options, bool key_is_known_to_repeat, TableDiff& diff) {
  RowDiffer(session, before, after, options.leniency, diff)
      .run(options.sample_limit, key_is_known_to_repeat);
}

}  // namespace reble
