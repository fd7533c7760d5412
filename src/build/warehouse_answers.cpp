#include "build/warehouse_answers.h"

#include <format>

#include "build/memory/columns.h"
#include "engine/duckdb/sql_text.h"
#include "engine/query_result.h"
#include "project/placement.h"
#include "project/project_query.h"
#include "publish/departures.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr int64_t kMaxRowsForTemplate = 100'000;

// A new model's table is there before any of its rows are.
bool is_present(const TableState& state) {
  return state.table && !is_retired(state) &&
         (state.snapshot() == nullptr || !state.snapshot()->summary.contains(kCreatedTableKey));
}

Json names_and_types(const Fields& columns) {
  Json list = Json::array();
  for (const Field& column : columns)
    list.push_back(Json::array({column.name, sql::type(column.type)}));
  return list;
}

}  // namespace

TableState WarehouseAnswers::look_at(const TableName& table) {
  if (model_ != nullptr && table == model_->table)
    return has_memory(model_->kind) ? remembered_state(view_, *model_).value_or(TableState())
                                    : TableState();
  tables.insert(table);
  const TableState state = view_.read(table);
  return is_present(state) ? state : TableState();
}

Relation WarehouseAnswers::stage(DuckDbSession& session, const std::string& sql,
                                 const std::string& origin) {
  QueryFacts facts = analyse_text(site_.engine, sql, origin);
  UserQuery query = query_of(sql, origin, facts);
  if (allows_untested) query.untested.clear();
  if (model_ != nullptr) query.options = model_->query.options;
  if (!query.options.empty()) facts.filters.clear();
  found.add(facts);
  for (const auto& [spelling, table] : resolve_inputs(facts, site_.project().names())) {
    const TableState state = look_at(table);
    if (!state.table) throw Error(std::format("there is no table {}", table.text()));
    session.bind_table(spelling, state, facts.filter_for(spelling));
  }
  return session.stage(query);
}

Json WarehouseAnswers::list_tables(bool with_columns) {
  found.untracked.insert("the list of tables");
  found.unversioned.insert("the list of tables");
  std::vector<TableName> names = site_.warehouse.catalog.list_tables();
  std::erase_if(names, [](const TableName& table) { return !can_be_table_name(table.name); });
  std::ranges::sort(names);
  Json list = Json::array();
  for (const TableName& table : names) {
    const TableState state = view_.read(table);
    if (!is_present(state)) continue;
    Json& entry = list.emplace_back(Json::array({table.space, table.name}));
    if (with_columns) entry.push_back(names_and_types(state.schema().fields));
  }
  return list;
}

Json WarehouseAnswers::answer(const Json& question) {
  const std::string call = question.at("call");
  if (call == "remembers") return look_at(model_->table).table != nullptr;
  if (call == "afresh") return view_.order_for(model_->table).afresh;
  if (call == "tables") return list_tables(question.at("with_columns"));
  if (call == "has" || call == "columns") {
    const TableState state = look_at(site_.project().names().resolve(question.at("table")));
    if (call == "has") return state.table != nullptr;
    return names_and_types(state.table ? state.schema().fields : Fields());
  }
  DuckDbSession session(site_.engine, site_.warehouse.storage);
  const Relation result = stage(session, question.at("sql"), "a macro's query");
  if (call == "describe") return names_and_types(result.columns);
  const std::vector<Json> rows = fetch_rows(session, result, kMaxRowsForTemplate + 1);
  if (std::ssize(rows) > kMaxRowsForTemplate)
    throw Error(std::format("a macro's query gives more than {} rows, which is the limit",
                            with_commas(kMaxRowsForTemplate)),
                "filter or group them in that query");
  return {{"columns", names_and_types(result.columns)}, {"rows", rows}};
}

}  // namespace reble
