#include <format>

#include "build/contract.h"
#include "build/memory/columns.h"
#include "build/memory/snapshot.h"
#include "engine/duckdb/sql_text.h"

// The columns that dbt's on_schema_change leaves a table with.
namespace reble {
namespace {

using OnSchemaChange = StepRule::OnSchemaChange;

Strings names_lacking(const Fields& columns, const Fields& others) {
  Strings names;
  for (const Field& column : columns) {
    if (find_named(others, column.name) == nullptr) names.push_back(column.name);
  }
  return names;
}

void refuse_any_change(const Model& model, const Fields& given, const Fields& earlier) {
  Strings changes;
  for (const std::string& name : names_lacking(given, earlier)) changes.push_back(name + " is new");
  for (const Field& old : earlier) {
    const Field* column = find_named(given, old.name);
    if (column == nullptr) {
      changes.push_back(old.name + " is gone");
    } else if (column->type.text() != old.type.text()) {
      changes.push_back(std::format("{} is {}, and was {}", old.name, sql::type(column->type),
                                    sql::type(old.type)));
    }
  }
  if (!changes.empty())
    throw Error(Exit::BadModel,
                std::format("on_schema_change is fail, and the columns of {} have changed: {}",
                            model.name, join(changes, "; ")),
                "choose another on_schema_change; or, to start over: reble run --full-refresh " +
                    model.name);
}

Fields after_change(const Model& model, const Fields& given, const Fields& earlier) {
  const StepRule& rule = *model.step;
  if (rule.on_schema_change == OnSchemaChange::Fail) refuse_any_change(model, given, earlier);
  if (const Strings gone = names_lacking(earlier, given);
      rule.on_schema_change == OnSchemaChange::Ignore && !gone.empty() &&
      rule.action != StepRule::Action::Merge)
    throw Error(Exit::BadModel,
                std::format("its query no longer gives {}, which its table has", join(gone)),
                "set on_schema_change; or, to start over: reble run --full-refresh " + model.name);
  Fields stored;
  for (const Field& old : earlier) {
    const Field* kept = rule.on_schema_change == OnSchemaChange::SyncAllColumns
                            ? find_named(given, old.name)
                            : &old;
    if (kept != nullptr) stored.push_back({.name = old.name, .type = kept->type});
  }
  if (rule.on_schema_change == OnSchemaChange::Ignore) return stored;
  for (const std::string& name : names_lacking(given, earlier))
    stored.push_back(*find_named(given, name));
  return stored;
}

}  // namespace

StepColumns columns_by_rule(Engine& engine, EngineSession& session, const Model& model,
                            const std::optional<TableState>& remembered) {
  const Fields earlier = remembered ? remembered->schema().fields : Fields();
  for (const Strings& spelling : model.own_spellings) {
    if (remembered) session.bind_empty(spelling, earlier);
  }
  StepColumns columns{
      .given = stage_model(engine, session, model, query_of_step(model, remembered.has_value()))
                   .columns};
  if (model.time && find_named(columns.given, model.time->column) == nullptr)
    throw Error(
        Exit::BadModel,
        std::format("event_time names {}, which is not a column of the query", model.time->column),
        "correct one of the two");
  columns.stored = remembered ? after_change(model, columns.given, earlier) : columns.given;
  if (model.step->action == StepRule::Action::Snapshot)
    columns.stored.append_range(snapshot_columns(session, model, columns.given, earlier));
  return columns;
}

}  // namespace reble
