#include "project/column_lineage.h"

#include <ranges>

namespace reble {
namespace {

// For SQL that is not known: each column may come from any that is read.
QueryLineage from_anything(const Strings& names,
                           const std::map<std::string, QueryLineage>& inputs) {
  TracedColumn any;
  for (const QueryLineage& input : inputs | std::views::values) {
    for (const TracedColumn& column : input.columns) any.sources.insert_range(column.sources);
  }
  QueryLineage lineage;
  for (const std::string& name : names) lineage.columns.push_back({name, any.sources});
  return lineage;
}

}  // namespace

std::map<TableName, QueryLineage> trace_columns(
    Engine& engine, const Project& project,
    const std::function<Strings(const TableName&)>& columns_of) {
  std::map<TableName, QueryLineage> traced;
  for (const Model* model : project.models()) {
    if (model->kind == ModelKind::Seed) {
      QueryLineage& own = traced[model->table];
      for (const std::string& name : columns_of(model->table)) own.columns.push_back({name, {}});
      continue;
    }
    std::map<std::string, QueryLineage> inputs;
    for (const auto& [spelling, table] : model->inputs) {
      const Strings names = traced.contains(table)
                                ? traced.at(table).columns |
                                      std::views::transform(&TracedColumn::name) |
                                      std::ranges::to<Strings>()
                                : columns_of(table);
      QueryLineage& input = inputs[lower(join(spelling, "."))] = {};
      for (const std::string& name : names) input.columns.push_back({name, {{table, name}}});
    }
    if (model->render || model->refusal) {
      traced[model->table] = from_anything(columns_of(model->table), inputs);
      continue;
    }
    if (!model->query.obstacle.empty())
      throw Error(Exit::BadModel, model->query.obstacle, "lineage without a column still works")
          .at(model->query.origin);
    traced[model->table] =
        trace_query(parse_query(engine, model->query.sql, model->query.origin), std::move(inputs));
  }
  return traced;
}

}  // namespace reble
