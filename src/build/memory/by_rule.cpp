#include <format>

#include "build/memory/named_rows.h"
#include "diff/row_patch.h"
#include "engine/duckdb/sql_text.h"

// The steps of dbt's incremental strategies.
namespace reble {
namespace {

constexpr const char* kNewRow = "DBT_INTERNAL_SOURCE";
constexpr const char* kOldRow = "DBT_INTERNAL_DEST";

Written replace_matching(Stepper& step, const StepRule& rule) {
  NamedRows rows(step);
  step.session.keep(
      "__reble_matched",
      std::format("SELECT __file AS file, __pos AS pos FROM __reble_old AS {} WHERE {}", kOldRow,
                  rule.action == StepRule::Action::Insert ? "false" : rule.match),
      2);
  return {rows.write("SELECT file, pos FROM __reble_matched",
                     std::format("SELECT {} FROM __reble_new AS s", rows.values_of_new("s"))),
          {{Cause::RowsAdded, "", rows.count("__reble_source")},
           {Cause::RowsRemoved, "", rows.count("__reble_matched")}}};
}

bool is_updated(const StepRule& rule, const std::string& column) {
  const auto is_it = [&](const std::string& name) { return same_name(name, column); };
  return rule.updated.empty() ? std::ranges::none_of(rule.not_updated, is_it)
                              : std::ranges::any_of(rule.updated, is_it);
}

// Which of them would win is left to chance by some warehouses, and refused by the others.
void refuse_rival_updates(Stepper& step) {
  const std::vector<Json> rivals = step.session.rows(
      "SELECT 1 FROM __reble_updates GROUP BY file, pos HAVING count(*) > 1 LIMIT 1");
  if (!rivals.empty())
    throw RepeatedKey("duplicate key: several of the query's rows would update one of the table's",
                      "make the query give one row for each unique_key");
}

Written update_matching(Stepper& step, const StepRule& rule) {
  NamedRows rows(step);
  for (const std::string& name : rule.updated) {
    if (find_named(rows.given(), name) == nullptr)
      throw Error(Exit::BadModel,
                  std::format("merge_update_columns names {}, which is not a column", name),
                  "correct one of the two");
  }
  const auto value_in = [](const char* row, const Field& column) {
    return std::format("{}.{}", row, sql::name(column.name));
  };
  const auto takes_new = [&](const Field& column) {
    return is_updated(rule, column.name) && find_named(rows.given(), column.name) != nullptr;
  };
  const size_t width = step.columns().size();
  step.session.keep(
      "__reble_pairs",
      std::format("SELECT {0}.__file AS file, {0}.__pos AS pos, {1}.__row AS source, ({2}) IS TRUE "
                  "AS updates, {3} FROM __reble_old AS {0} JOIN __reble_new AS {1} ON {4}",
                  kOldRow, kNewRow, rule.update_if, rows.values([&](const Field& column) {
                    return value_in(takes_new(column) ? kNewRow : kOldRow, column);
                  }),
                  rule.match),
      width);
  step.session.keep(
      "__reble_inserts",
      std::format("SELECT {0} FROM __reble_new AS {1} WHERE __row NOT IN (SELECT source FROM "
                  "__reble_pairs) AND ({2})",
                  rows.values_of_new(kNewRow), kNewRow, rule.insert_if),
      width);
  step.keep(
      "__reble_updates",
      std::format("SELECT DISTINCT file, pos, {} FROM __reble_pairs WHERE updates", step.all()));
  refuse_rival_updates(step);
  // A row that stays as it is need not be written.
  step.keep("__reble_changes",
            std::format("SELECT s.file, s.pos, {} FROM __reble_updates AS s JOIN __reble_old AS "
                        "t({}, file, pos) ON s.file = t.file AND s.pos = t.pos WHERE {}",
                        step.all("s."), step.all(),
                        step.differs({std::from_range, std::views::iota(size_t{0}, width)})));
  return {rows.write("SELECT file, pos FROM __reble_changes",
                     std::format("SELECT {0} FROM __reble_changes UNION ALL SELECT {0} FROM "
                                 "__reble_inserts",
                                 step.all())),
          {{Cause::RowsAdded, "", rows.count("__reble_inserts")},
           {Cause::RowsReplaced, "", rows.count("__reble_changes")}}};
}

}  // namespace

Written step_by_rule(Stepper& step) {
  const StepRule& rule = *step.job.model.step;
  Strings ignored;
  for (const Field& column : step.wanted.given) {
    if (find_named(step.columns(), column.name) == nullptr) ignored.push_back(column.name);
  }
  if (!ignored.empty())
    step.job.site.report.warn(std::format(
        "the table of {0} does not get {1}, since on_schema_change is ignore; set that, or: reble "
        "run --full-refresh {0}",
        step.job.model.name, join(ignored)));
  if (!step.start || (rule.action == StepRule::Action::Insert && !step.retypes))
    return step.add(step.query_rows());
  return rule.action == StepRule::Action::Merge ? update_matching(step, rule)
                                                : replace_matching(step, rule);
}

}  // namespace reble
