#include "dbt/step_entries.h"

#include <format>

#include "base/error.h"
#include "engine/dialect.h"

namespace reble {
namespace {

// `names` are in the order of the enumeration.
template <typename Enum>
Enum one_of(const Json& name, std::initializer_list<const char*> names) {
  const auto* found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) throw Error("this version does not know " + dump_json(name));
  return static_cast<Enum>(found - names.begin());
}

// The line break ends a comment.
std::string for_duckdb(Engine& engine, const std::string& sql) {
  if (engine.options().dialect == kDuckDbDialect) return std::format("({}\n)", sql);
  const std::string translated = translate_condition(engine, sql);
  refuse_untested(engine, untested_in_conditions(translated), "DuckDB", "its config");
  return std::format("({})", translated);
}

std::string all_hold(Engine& engine, std::string first, const Json& conditions) {
  for (const Json& condition : conditions) first += " AND " + for_duckdb(engine, condition);
  return first;
}

SnapshotRule read_snapshot_rule(Engine& engine, const Json& entry) {
  const Json& open_end = entry.at("open_end");
  return {.keys = entry.at("duckdb_keys"),
          .nulls_match = entry.at("nulls_match"),
          .now = entry.at("duckdb_now"),
          .updated_at = entry.at("duckdb_updated_at"),
          .id = entry.at("duckdb_id"),
          .id_of_deletion = entry.at("duckdb_id_of_deletion"),
          .open_end = open_end.is_null() ? "NULL" : for_duckdb(engine, open_end),
          .by_time = entry.at("by_time"),
          .checked = entry.at("checked"),
          .deletes = one_of<SnapshotRule::Deletes>(entry.at("hard_deletes"),
                                                   {"ignore", "invalidate", "new_record"}),
          .names = entry.at("names")};
}

}  // namespace

StepRule read_step_rule(Engine& engine, const Json& entry) {
  const Json& step = entry.at("step");
  StepRule rule{
      .action = one_of<StepRule::Action>(step.at("action"),
                                         {"none", "insert", "replace", "update", "snapshot"}),
      .on_schema_change = one_of<StepRule::OnSchemaChange>(
          step.at("on_schema_change"),
          {"ignore", "fail", "append_new_columns", "sync_all_columns"}),
      .keeps_rows = entry.value("keeps_rows", false),
      .match = all_hold(engine, step.value("duckdb_match", ""), member(step, "predicates")),
      .update_if = all_hold(engine, "true", member(step, "update_if")),
      .insert_if = all_hold(engine, "true", member(step, "insert_if")),
      .updated = step.value("updated", Strings()),
      .not_updated = step.value("not_updated", Strings())};
  if (entry.contains("snapshot")) rule.snapshot = read_snapshot_rule(engine, entry.at("snapshot"));
  return rule;
}

}  // namespace reble
