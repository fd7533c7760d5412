#include "build/memory/columns.h"

#include <format>

#include "engine/duckdb/sql_text.h"
#include "iceberg/schema_evolution.h"
#include "publish/provenance.h"
#include "query/print.h"
#include "query/query_lineage.h"
#include "query/walk.h"

namespace reble {
namespace {

// Each may widen a type that the next one reads back.
constexpr int kMostBindings = 4;

// No condition decides a column's type, and conditions are where a query compares with its own
// rows.
class WithoutConditions : public syntax::Rewrite {
 public:
  void query(syntax::Query& node) override {
    if (auto* select = std::get_if<syntax::Select>(&node.node))
      select->where = select->having = select->qualify = {};
    descend(node);
  }
};

// For a query that reads columns of its own table which that table does not have yet.
Fields guess_columns(Engine& engine, EngineSession& session, const Model& model,
                     const ColumnsBySpelling& inputs, Fields own) {
  const SyntaxTree tree = parse_query(engine, model.query.sql, model.query.origin);
  std::map<std::string, QueryLineage> traced;
  for (const auto& [spelling, columns] : inputs) {
    for (const Field& column : columns)
      traced[lower(join(spelling, "."))].columns.push_back({column.name, {}});
  }
  for (const TracedColumn& column : trace_query(tree, traced).columns) {
    if (find_named(own, column.name) == nullptr)
      own.push_back({.name = column.name, .type = {.kind = Kind::Unknown}});
  }
  if (own.empty()) return own;
  syntax::Query bare = *tree.root;
  WithoutConditions().query(bare);
  for (const Strings& spelling : model.own_spellings) session.bind_empty(spelling, own);
  try {
    return session.stage({syntax::to_sql(bare), model.query.origin}).columns;
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted) throw;
    return own;  // The query as it is written then says what is wrong, and where.
  }
}

const Field& named_column(const Fields& columns, const std::string& name, const char* entry) {
  if (const Field* column = find_named(columns, name)) return *column;
  throw Error(Exit::BadModel,
              std::format("{} names {}, which is not a column of the query", entry, name),
              "correct one of the two");
}

const Field& time_column(const Fields& columns, const std::string& name, const char* entry) {
  const Field& column = named_column(columns, name, entry);
  const Kind kind = column.type.kind;
  if (kind == Kind::Date || (kind >= Kind::Timestamp && kind <= Kind::TimestampTzNs)) return column;
  throw Error(Exit::BadModel,
              std::format("{} names {}, which is {}", entry, name, column.type.text()),
              "cast it to DATE or TIMESTAMP");
}

Fields with_validity(const Model& model, Fields columns, const Fields& earlier) {
  Type type{.kind = Kind::TimestampTz};
  if (!model.updated_at.empty()) type = time_column(columns, model.updated_at, "updated_at").type;
  if (type.kind == Kind::Date) type.kind = Kind::Timestamp;
  for (const std::string& name : model.tracked) named_column(columns, name, "track");
  for (const char* name : {kValidFrom, kValidTo}) {
    if (find_named(columns, name) != nullptr)
      throw Error(Exit::BadModel, std::format("a history adds the column {} itself", name),
                  "give the query's column another name");
    const Field* old = find_named(earlier, name);
    columns.push_back({.name = name, .type = old != nullptr ? old->type : type});
  }
  return columns;
}

Fields stored_columns(const Model& model, const Fields& given, const Schema& earlier) {
  if (model.kind == ModelKind::History || model.kind == ModelKind::Merge) {
    for (const std::string& name : model.key) named_column(given, name, "key");
  }
  if (model.time && time_column(given, model.time->column, "time").type.kind == Kind::Date &&
      model.time->unit == TimeUnit::Hour)
    throw Error(Exit::BadModel, std::format("{} is a date, which has no hours", model.time->column),
                "use day() in its place");
  Fields columns =
      model.kind == ModelKind::History ? with_validity(model, given, earlier.fields) : given;
  for (const Field& old : earlier.fields) {
    const auto column = std::ranges::find_if(
        columns, [&](const Field& other) { return same_name(other.name, old.name); });
    if (column == columns.end()) {
      columns.push_back({.name = old.name, .type = old.type});
    } else if (!old.type.nested() && can_promote(column->type, old.type)) {
      column->type = old.type;
    } else if (!keeps_values(earlier, old, column->type)) {
      throw Error(
          Exit::BadModel,
          std::format("column {} is {} now, and the rows that the table remembers have it as {}",
                      old.name, column->type.text(), old.type.text()),
          std::format("cast it to {}, or give it a new name; or, to start over: reble run "
                      "--full-refresh {}",
                      sql::type(old.type), model.name));
    }
  }
  return columns;
}

Strings types_of(const Fields& columns) {
  Strings types;
  for (const Field& column : columns) types.push_back(column.name + " " + column.type.text());
  return types;
}

}  // namespace

bool keeps_values(const Schema& earlier, const Field& old, const Type& type) {
  const std::array schemas{&earlier};
  const Schema evolved = assign_field_ids({{.name = old.name, .type = type}}, schemas,
                                          highest_field_id(earlier.fields));
  bool keeps = true;
  for_each_field({old},
                 [&](const Field& part) { keeps &= !path_to(evolved.fields, part.id).empty(); });
  return keeps;
}

const UserQuery& query_of_step(const Model& model, bool has_past) {
  return !has_past && model.step && model.step->first_query ? *model.step->first_query
                                                            : model.query;
}

std::optional<TableState> remembered_state(const BranchView& view, const Model& model) {
  const TableState base = view.parent_of_build(model.table);
  if (rows_version(base) == 0 || view.order_for(model.table).afresh) return std::nullopt;
  const auto build = last_build(base, view.record().base_ref);
  return !build || build->memory ? std::optional(base) : std::nullopt;
}

bool builds_on_own_rows(Engine& engine, const Model& model) {
  if (model.own_spellings.empty()) return false;
  syntax::Query bare = *parse_query(engine, model.query.sql, model.query.origin).root;
  WithoutConditions().query(bare);
  const QueryFacts facts = analyse({std::make_shared<const syntax::Query>(std::move(bare))});
  return std::ranges::any_of(model.own_spellings, [&](const Strings& own) {
    return std::ranges::any_of(
        facts.tables, [&](const Strings& table) { return same_name(table.back(), own.back()); });
  });
}

std::string time_sql(TimeUnit unit, int64_t ms) {
  return std::format("{} '{}'", unit == TimeUnit::Hour ? "TIMESTAMP" : "DATE", time_text(unit, ms));
}

void set_interval(EngineSession& session, TimeUnit unit, TimeRange range) {
  session.rows(std::format(R"(SET VARIABLE "start" = {}; SET VARIABLE "end" = {})",
                           time_sql(unit, range.from_ms), time_sql(unit, range.until_ms)));
}

StepColumns step_columns(Engine& engine, EngineSession& session, const Model& model,
                         const ColumnsBySpelling& inputs,
                         const std::optional<TableState>& remembered) {
  if (model.query.columns_vary)
    throw Error(Exit::BadModel, "a model with memory cannot take its columns from the rows",
                "list the PIVOT's values with IN");
  if (model.time)
    set_interval(session, model.time->unit, {model.time->start_ms, model.time->start_ms});
  if (model.step) return columns_by_rule(engine, session, model, remembered);
  const Schema earlier = remembered ? remembered->schema() : Schema();
  Fields own = earlier.fields;
  if (!model.own_spellings.empty()) {
    for (const Field& column : guess_columns(engine, session, model, inputs, own)) {
      if (find_named(own, column.name) == nullptr) own.push_back(column);
    }
    if (own.empty())
      throw Error(Exit::BadModel, "its columns cannot be told, since all come from its own table",
                  "name them in the query");
  }
  for (int round = 1;; ++round) {
    for (const Strings& spelling : model.own_spellings) session.bind_empty(spelling, own);
    StepColumns columns{.given = session.stage(model.query).columns};
    columns.stored = stored_columns(model, columns.given, earlier);
    if (model.own_spellings.empty() || types_of(columns.stored) == types_of(own)) return columns;
    if (round == kMostBindings)
      throw Error(Exit::BadModel, "its columns change each time that it reads its own table",
                  "cast those that come from there to a fixed type");
    own = columns.stored;
  }
}

}  // namespace reble
