#include "unit_tests/input_columns.h"

#include <ranges>

#include "base/threads.h"
#include "build/memory/columns.h"
#include "build/seed.h"
#include "build/situation.h"
#include "query/expressions.h"
#include "query/query_lineage.h"
#include "query/walk.h"

namespace reble {
namespace {

// Stands for the further columns of a table, to see whether a star passes them on.
constexpr const char* kFurtherColumns = "__reble_further_columns";

bool lacks_type(const Field& column) { return column.type.kind == Kind::Unknown; }

// Leaves only those uses of columns that can decide a result's type.
class WithoutFixedTypes : public syntax::Rewrite {
 public:
  void expression(syntax::Expr& node) override {
    const bool is_fixed = syntax::is<syntax::Cast>(node) || syntax::is<syntax::Comparison>(node) ||
                          syntax::calls(node, {"count"});
    if (is_fixed && !syntax::has(node, syntax::is_star)) {
      node.node = syntax::DefaultValue();
    } else {
      descend(node);
    }
  }
};

// Where some inputs are known only in part. A column that takes its type from those has none.
KnownColumns partly_from_sql(DuckDbSession& session, const Model& model,
                             std::vector<GivenTable> tables) {
  const SyntaxTree tree = parse_query(session.engine(), model.query.sql, model.query.origin);
  for (GivenTable& table : tables) {
    if (table.columns.may_have_more)
      table.columns.fields.push_back({.name = kFurtherColumns, .type = {Kind::Unknown}});
    bind_given(session, table);
  }
  if (model.time)
    set_interval(session, model.time->unit, {model.time->start_ms, model.time->start_ms});
  const std::vector<GivenTable> known = tables;
  add_needed_columns(session, model.query.sql, column_words(tree), tables);
  KnownColumns output{session.stage(model.query).columns};

  std::map<std::string, QueryLineage> untyped;
  for (const auto& [table, before] : std::views::zip(tables, known)) {
    for (const Strings& spelling : table.spellings) {
      for (const Field& column : table.columns.fields) {
        TracedColumn& traced =
            untyped[lower(join(spelling, "."))].columns.emplace_back(column.name);
        const Field* told = find_named(before.columns.fields, column.name);
        if (told == nullptr || lacks_type(*told)) traced.sources.insert({.column = column.name});
      }
    }
  }
  auto bare = std::make_shared<syntax::Query>(*tree.root);
  WithoutFixedTypes().query(*bare);
  const std::vector<TracedColumn> traced = trace_query({bare}, untyped).columns;
  for (const auto& [position, column] : std::views::enumerate(output.fields)) {
    if (traced.size() != output.fields.size() || !traced[position].sources.empty())
      column.type = {Kind::Unknown};
  }
  output.may_have_more = 0 < std::erase_if(output.fields, [](const Field& column) {
                           return column.name.starts_with(kFurtherColumns);
                         });
  if (model.kind == ModelKind::History) {
    for (const char* name : {kValidFrom, kValidTo})
      output.fields.push_back(
          {.name = name, .type = {model.updated_at.empty() ? Kind::TimestampTz : Kind::Unknown}});
  }
  return output;
}

// What the SQL does not tell is as the table has it.
void complete_from(const Fields& stored, KnownColumns& columns) {
  for (Field& column : columns.fields) {
    const Field* old = find_named(stored, column.name);
    if (old != nullptr && lacks_type(column)) column.type = old->type;
  }
  if (!std::exchange(columns.may_have_more, false)) return;
  for (const Field& old : stored) {
    if (find_named(columns.fields, old.name) == nullptr) columns.fields.push_back(old);
  }
}

}  // namespace

bool InputCatalog::is_built_as_written(const Model& model) {
  if (const auto known = built_as_written_.find(&model); known != built_as_written_.end())
    return known->second;
  const TableState state = view_.read(model.table);
  return built_as_written_[&model] = state.table && model.kind != ModelKind::Inline &&
                                     !differs_from(model, state, site_.git()) &&
                                     std::ranges::all_of(model.parents, [&](const Model* parent) {
                                       return is_built_as_written(*parent);
                                     });
}

KnownColumns InputCatalog::from_sql(const Model& model) {
  std::vector<GivenTable> tables;
  ColumnsBySpelling inputs;
  for (const auto& [spelling, table] : model.inputs) {
    tables.push_back({{spelling}, columns_of(table)});
    inputs[spelling] = columns_of(table).fields;
  }
  if (model.query.columns_vary) return {.may_have_more = true};
  try {
    if (model.kind == ModelKind::Seed) return {seed_columns(site_, model)};
    DuckDbSession session(site_.engine, site_.warehouse.storage);
    if (!std::ranges::all_of(tables, &KnownColumns::is_complete, &GivenTable::columns)) {
      tables.push_back({model.own_spellings, {.may_have_more = !model.own_spellings.empty()}});
      return partly_from_sql(session, model, std::move(tables));
    }
    for (const GivenTable& table : tables) bind_given(session, table);
    if (!has_memory(model.kind)) return {session.stage(model.query).columns};
    return {
        step_columns(site_.engine, session, model, inputs, remembered_state(view_, model)).stored};
  } catch (const Error&) {
    throw_if_interrupted();
    return {.may_have_more = true};  // That model's own tests, or its run, say what is wrong.
  }
}

const KnownColumns& InputCatalog::columns_of(const TableName& table) {
  if (const auto known = known_.find(table); known != known_.end()) return known->second;
  const Model* inline_model = site_.project().find_inline(table);
  if (inline_model != nullptr) return known_[table] = from_sql(*inline_model);
  const Model* model = site_.project().find(table);
  KnownColumns columns{.may_have_more = true};
  if (model != nullptr && !is_built_as_written(*model)) columns = from_sql(*model);
  if (const TableState state = view_.read(table); state.table)
    complete_from(state.schema().fields, columns);
  return known_[table] = std::move(columns);
}

}  // namespace reble
