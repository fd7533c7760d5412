#include "build/memory/snapshot.h"

#include <format>

#include "build/memory/named_rows.h"
#include "diff/row_patch.h"
#include "engine/duckdb/sql_text.h"

// A history by dbt's rules, and in its columns.
namespace reble {
namespace {

using Deletes = SnapshotRule::Deletes;

void set_step_time(EngineSession& session, int64_t ms) {
  session.rows(std::format("SET VARIABLE step_time = make_timestamp({}::BIGINT)", ms * 1000));
}

// What each of a snapshot's own columns holds when a version opens, in the table's order.
std::vector<std::pair<std::string, std::string>> opening_values(const SnapshotRule& rule) {
  std::vector<std::pair<std::string, std::string>> values{
      {rule.names.at("scd_id"), rule.id},
      {rule.names.at("updated_at"), rule.updated_at},
      {rule.names.at("valid_from"), rule.updated_at},
      {rule.names.at("valid_to"),
       std::format("CASE WHEN false THEN {} ELSE {} END", rule.updated_at, rule.open_end)}};
  if (rule.deletes == Deletes::NewRecord)
    values.emplace_back(rule.names.at("is_deleted"), "'False'");
  return values;
}

class Snapshotter {
 public:
  explicit Snapshotter(Stepper& step)
      : step_(step), rule_(step.job.model.step->snapshot), rows_(step) {
    set_step_time(step.session, step.memory.at_ms);
  }

  Written write() {
    if (!step_.start) return step_.add(opened("true"));
    find_changes();
    std::string added = std::format(
        "{} UNION ALL SELECT {} FROM {}", opened("__row IN (SELECT source FROM __reble_changed)"),
        rows_.values([&](const Field& column) {
          return is(column, "valid_to") ? "__until" : sql::name(column.name);
        }),
        closed_rows());
    if (rule_.deletes == Deletes::NewRecord)
      added += std::format(" UNION ALL SELECT {} FROM {} WHERE __is_gone",
                           rows_.values([&](const Field& column) { return in_deletion(column); }),
                           closed_rows());
    const int64_t deletions =
        rule_.deletes == Deletes::NewRecord ? rows_.count("__reble_closed WHERE is_gone") : 0;
    return {rows_.write("SELECT file, pos FROM __reble_closed", added),
            {{Cause::RowsAdded, "",
              deletions + rows_.count("(SELECT DISTINCT source FROM __reble_changed)")},
             {Cause::RowsClosed, "", rows_.count("__reble_closed")}}};
  }

 private:
  [[nodiscard]] std::string own(const char* column) const {
    return sql::name(rule_.names.at(column));
  }
  [[nodiscard]] bool is(const Field& column, const char* name) const {
    return same_name(column.name, rule_.names.at(name));
  }
  [[nodiscard]] std::string if_given(const Field& column) const {
    return find_named(rows_.given(), column.name) != nullptr ? sql::name(column.name) : "";
  }

  [[nodiscard]] std::string opened(const std::string& condition) const {
    const auto values = opening_values(rule_);
    return std::format("SELECT {} FROM __reble_new WHERE {}",
                       rows_.values([&](const Field& column) {
                         for (const auto& [name, value] : values) {
                           if (same_name(name, column.name)) return value;
                         }
                         return if_given(column);
                       }),
                       condition);
  }

  static std::string closed_rows() {
    return "__reble_old JOIN (SELECT file AS __file, pos AS __pos, until AS __until, is_gone AS "
           "__is_gone FROM __reble_closed) USING (__file, __pos)";
  }

  [[nodiscard]] std::string in_deletion(const Field& column) const {
    if (is(column, "scd_id")) return rule_.id_of_deletion;
    if (is(column, "valid_from") || is(column, "updated_at")) return rule_.now;
    if (is(column, "is_deleted")) return "'True'";
    return is(column, "valid_to") ? own("valid_to") : if_given(column);
  }

  [[nodiscard]] std::string has_changed() const {
    Strings conditions;
    if (rule_.deletes == Deletes::NewRecord)
      conditions.push_back(std::format("t.{} = 'True'", own("is_deleted")));
    if (rule_.by_time) {
      conditions.push_back(std::format("t.{} < s.__updated_at", own("valid_from")));
      return join(conditions, " OR ");
    }
    Strings names = rule_.checked;
    if (names.empty()) names.assign_range(rows_.given() | std::views::transform(&Field::name));
    for (const std::string& name : names) {
      conditions.push_back(find_named(step_.earlier_columns, name) == nullptr
                               ? "true"
                               : std::format("t.{0} IS DISTINCT FROM s.{0}", sql::name(name)));
    }
    return join(conditions, " OR ");
  }

  void find_changes() {
    Strings keys;
    Strings matches;
    for (const std::string& key : rule_.keys) {
      matches.push_back(std::format("t.__key{0} {1} s.__key{0}", keys.size(),
                                    rule_.nulls_match ? "IS NOT DISTINCT FROM" : "="));
      keys.push_back(std::format("{} AS __key{}", key, keys.size()));
    }
    const std::string source = std::format(
        "(SELECT *, {}, {} AS __updated_at FROM __reble_new) AS s", join(keys), rule_.updated_at);
    const std::string open =
        std::format("(SELECT *, {0} FROM __reble_old WHERE {1} IS NULL OR {1} = {2}) AS t",
                    join(keys), own("valid_to"), rule_.open_end);
    const std::string same_key = join(matches, " AND ");
    const Type& time = step_.columns()[step_.position_of(rule_.names.at("valid_to"))].type;
    DuckDbSession& session = step_.session;
    session.keep(
        "__reble_changed",
        std::format("SELECT s.__row AS source, t.__file AS file, t.__pos AS pos, {} AS until "
                    "FROM {} LEFT JOIN {} ON {} WHERE t.__pos IS NULL OR {}",
                    sql::cast("s.__updated_at", time), source, open, same_key, has_changed()),
        4);
    std::string closed =
        "SELECT DISTINCT file, pos, until, false AS is_gone FROM __reble_changed WHERE pos IS NOT "
        "NULL";
    if (rule_.deletes != Deletes::Ignore)
      closed += std::format(
          " UNION ALL SELECT __file, __pos, {}, true FROM {} ANTI JOIN {} ON {} WHERE {}",
          sql::cast(rule_.now, time), open, source, same_key,
          rule_.deletes == Deletes::NewRecord ? own("is_deleted") + " <> 'True'" : "true");
    session.keep("__reble_closed", closed, 4);
    if (!session.rows("SELECT 1 FROM __reble_closed GROUP BY file, pos HAVING count(*) > 1 LIMIT 1")
             .empty())
      throw RepeatedKey("duplicate key: several of the query's rows would close one of the table's",
                        "make the query give one row for each unique_key");
  }

  Stepper& step_;
  const SnapshotRule& rule_;
  NamedRows rows_;
};

}  // namespace

Fields snapshot_columns(EngineSession& session, const Model& model, const Fields& given,
                        const Fields& earlier) {
  const SnapshotRule& rule = model.step->snapshot;
  Strings items;
  for (const auto& [name, value] : opening_values(rule)) {
    if (!earlier.empty() && find_named(earlier, name) == nullptr)
      throw Error(Exit::BadModel,
                  std::format("table {} has no column {}, so it is not this snapshot's",
                              model.table.text(), name),
                  "correct the snapshot's config, or add the column with a revision");
    items.push_back(std::format("{} AS {}", value, sql::name(name)));
  }
  for (const std::string& name : rule.checked) {
    if (find_named(given, name) == nullptr)
      throw Error(Exit::BadModel, std::format("check_cols names {}, which is not a column", name),
                  "correct one of the two");
  }
  set_step_time(session, 0);
  session.bind_empty({"__reble_given"}, given);
  UserQuery own{std::format("SELECT {} FROM __reble_given", join(items)), model.query.origin};
  own.explain = [origin = own.origin](std::optional<size_t>, std::string_view problem) {
    return std::format("{}: its unique_key or updated_at: {}", origin, problem);
  };
  const Fields columns = session.stage(own).columns;
  return earlier.empty() ? columns : Fields();
}

Written step_snapshot(Stepper& step) { return Snapshotter(step).write(); }

}  // namespace reble
