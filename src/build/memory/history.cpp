#include <format>

#include "build/changed_inputs.h"
#include "build/memory/step.h"
#include "diff/row_patch.h"
#include "engine/duckdb/sql_text.h"
#include "increments/increment.h"

// Closes the open rows that have changed or gone, and opens the new ones. Both ways of finding them
// end in __reble_delta: a source's row as c0, c1, …, beside the open row of its key as o0, o1, ….
namespace reble {
namespace {

class Historian {
 public:
  explicit Historian(Stepper& step)
      : step_(step),
        model_(step.job.model),
        key_(step.positions_of(model_.key)),
        from_(step.position_of(kValidFrom)),
        to_(step.position_of(kValidTo)),
        now_(as_validity("TIMESTAMPTZ " + sql::text(iso_time(step.memory.at_ms)))) {}

  Written write() {
    if (!step_.start)
      return step_.add(replacing(from_, changed_at(), std::format("({})", step_.query_rows())),
                       model_.key);
    TableEditor editor = step_.editor();
    const std::string open =
        std::format("(SELECT * FROM {} WHERE c{} IS NULL)", editor.rows(), to_);
    std::vector<Reason> findings;
    if (compare_changes(open)) {
      findings.push_back({Cause::OnlyChangedFiles});
    } else {
      compare_all(open);
    }
    const std::string opening = "(FROM __reble_delta WHERE is_given)";
    refuse_repeats(step_.session, opening, step_.columns(), key_);
    const Json counts =
        step_.session.rows("SELECT count(is_given), count(pos) FROM __reble_delta")[0];
    findings.push_back({Cause::RowsAdded, "", counts[0]});
    findings.push_back({Cause::RowsClosed, "", counts[1]});
    const std::string closed = replacing(
        to_, std::format("greatest(s.c{}, coalesce(s.changed_at, {}))", from_, now_),
        std::format(
            "(SELECT {}, CASE WHEN is_given THEN {} END AS changed_at FROM __reble_delta AS s "
            "WHERE pos IS NOT NULL)",
            renamed("o", "c"), changed_at()));
    return {editor.write(
                "SELECT file, pos FROM __reble_delta WHERE pos IS NOT NULL",
                std::format("{} UNION ALL {}", closed, opened(editor, opening, counts[0] != 0)),
                TableEditor::Removal::Mark),
            findings};
  }

 private:
  [[nodiscard]] std::string as_validity(const std::string& time) const {
    return sql::cast(time, step_.columns()[step_.position_of(kValidFrom)].type);
  }

  // When the row `s` of the source came to be as it is.
  [[nodiscard]] std::string changed_at() const {
    if (model_.updated_at.empty()) return now_;
    return as_validity(
        std::format("CASE WHEN s.c{0} IS NULL THEN error({1}) ELSE s.c{0} END",
                    step_.position_of(model_.updated_at),
                    sql::text(std::format(
                        "column {} has a NULL, so updated_at cannot tell when that row changed",
                        model_.updated_at))));
  }

  [[nodiscard]] std::string renamed(const std::string& from, const std::string& to) const {
    Strings columns;
    for (size_t at = 0; at < step_.columns().size(); ++at)
      columns.push_back(std::format("{0}{2} AS {1}{2}", from, to, at));
    return join(columns);
  }

  // The table's columns of the rows `s`, with another value in one.
  [[nodiscard]] std::string replacing(size_t column, const std::string& value,
                                      const std::string& rows,
                                      const std::string& joined = {}) const {
    Strings values;
    for (size_t at = 0; at < step_.columns().size(); ++at)
      values.push_back(at == column ? value : std::format("s.c{}", at));
    return std::format("SELECT {} FROM {} AS s {}", join(values), rows, joined);
  }

  [[nodiscard]] std::string on_key() const {
    Strings conditions;
    for (const size_t column : key_)
      conditions.push_back(std::format("t.c{0} IS NOT DISTINCT FROM s.c{0}", column));
    return join(conditions, " AND ");
  }

  [[nodiscard]] std::string key_columns(const std::string& prefix = {}) const {
    Strings names;
    for (const size_t column : key_) names.push_back(std::format("{}c{}", prefix, column));
    return join(names);
  }

  [[nodiscard]] std::string is_change() const {
    const std::string changed =
        model_.updated_at.empty()
            ? step_.differs(model_.tracked.empty() ? step_.given_positions()
                                                   : step_.positions_of(model_.tracked))
            : std::format("coalesce(s.c{0} > t.c{0}, true)", step_.position_of(model_.updated_at));
    return "s.is_given IS NULL OR t.pos IS NULL OR " + changed;
  }

  void keep_delta(const std::string& source, const std::string& open,
                  const std::string& condition) {
    step_.session.keep(
        "__reble_delta",
        std::format(
            "SELECT {}, {}, s.is_given, t.pos, t.file FROM (SELECT *, true AS is_given FROM {}) "
            "AS s FULL JOIN {} AS t ON {} WHERE {}",
            step_.all("s."), renamed("t.c", "o"), source, open, on_key(), condition),
        2 * step_.columns().size());
  }

  void compare_all(const std::string& open) {
    DuckDbSession& session = step_.session;
    std::string source = std::format("({})", step_.query_rows());
    // The query needs the project's settings, and the comparison must not have them.
    if (!session.engine().options().settings_that_shape_rows().empty())
      step_.keep("__reble_source", "FROM " + std::exchange(source, "__reble_source"));
    // Each open row is in the join once, unless the source repeats its key.
    const auto joined = session.tally(is_change(), INT64_MAX);
    keep_delta(source, open, joined->condition);
    const int64_t expected = session.rows(std::format(
        "SELECT count(*) + (SELECT count(*) FROM __reble_delta WHERE pos IS NULL) FROM {}",
        open))[0][0];
    if (joined->rows == expected) return;
    refuse_repeats(session, source, step_.columns(), key_);
    throw RepeatedKey("duplicate key: the query gave two rows one key, and not the next time",
                      "the model's key must be unique; correct '-- key:' or the query");
  }

  // Returns whether the query's rows that came and went could be had from its inputs' changes.
  bool keep_changes() {
    if (step_.job.plan.starts.empty()) return false;
    try {
      auto inputs = inputs_since(step_.session, step_.job, *step_.last);
      const auto change =
          inputs ? Increment(step_.session, model_.query, std::move(*inputs), {.is_thrifty = true})
                       .cheap_change()
                 : std::nullopt;
      if (!change) return false;
      const Fields& given = step_.wanted.given;
      const std::string all = sql::numbered("c", given.size());
      for (const auto& [name, weight] : {std::pair{"__reble_in", "w"}, {"__reble_out", "-w"}})
        step_.session.keep(name,
                           step_.shaped({std::format("(SELECT {}, unnest(range({})) FROM {}) AS q",
                                                     all, weight, change->table),
                                         given}),
                           step_.columns().size());
      return true;
    } catch (const Error& error) {
      // Old rows that meet new ones can fail a cast, say, and the whole source has no such pair.
      if (error.code() == Exit::Interrupted) throw;
    } catch (const Obstacle&) {
      return false;
    }
    return false;
  }

  // The open rows have the keys that the source had at the last step.
  bool compare_changes(const std::string& open) {
    if (!keep_changes()) return false;
    const auto less = [&](const char* first, const char* second) {
      return std::format("SELECT {0} FROM {1} EXCEPT ALL SELECT {0} FROM {2}", step_.all(), first,
                         second);
    };
    step_.keep("__reble_plus", less("__reble_in", "__reble_out"));
    step_.keep("__reble_minus", less("__reble_out", "__reble_in"));
    step_.keep("__reble_keys",
               std::format("SELECT {0} FROM __reble_plus UNION SELECT {0} FROM __reble_minus",
                           key_columns()));
    step_.keep("__reble_open",
               std::format("SELECT t.* FROM {} AS t SEMI JOIN __reble_keys AS s ON {}", open,
                           step_.same_key("__reble_keys", key_)));
    refuse_repeats(
        step_.session,
        std::format("(SELECT {0} FROM __reble_plus UNION ALL SELECT {1} FROM __reble_open AS t "
                    "ANTI JOIN __reble_minus AS s ON {2})",
                    key_columns(), key_columns("t."), on_key()),
        step_.columns(), key_);
    keep_delta("__reble_plus", "__reble_open", is_change());
    return true;
  }

  // No two versions of a key overlap, even if one comes back with its old updated_at.
  std::string opened(const TableEditor& editor, const std::string& opening, bool has_any) {
    const std::string since = std::format("greatest({}, s.o{})", changed_at(), from_);
    if (!has_any || model_.updated_at.empty()) return replacing(from_, since, opening);
    step_.keep(
        "__reble_returning",
        std::format(
            "SELECT {0}, max(t.c{1}) AS closed_at FROM {2} SEMI JOIN (FROM __reble_delta WHERE "
            "pos IS NULL) AS s ON {3} WHERE t.c{1} IS NOT NULL GROUP BY ALL",
            key_columns("t."), to_, editor.rows(), on_key()));
    return replacing(
        from_,
        std::format("CASE WHEN {0} < t.closed_at THEN greatest({1}, t.closed_at) ELSE {0} END",
                    since, now_),
        opening, "LEFT JOIN __reble_returning AS t ON " + on_key());
  }

  Stepper& step_;
  const Model& model_;
  std::vector<size_t> key_;
  size_t from_;
  size_t to_;
  std::string now_;
};

}  // namespace

Written step_history(Stepper& step) { return Historian(step).write(); }

}  // namespace reble
