#include <array>
#include <format>
#include <ranges>

#include "base/error.h"
#include "engine/duckdb/sql_text.h"
#include "query/expressions.h"
#include "query/print.h"
#include "query/query_facts.h"
#include "query/views.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

// Each tells of the reader's session or machine.
constexpr auto kPryingFunctions = std::to_array<std::string_view>(
    {"getvariable", "getenv", "current_setting", "json_serialize_plan"});

[[noreturn]] void refuse_view(const ViewQuery& view, std::string_view problem) {
  throw Error(Exit::BadModel, std::format("{} {}", view.origin, problem),
              "replace the view, or write its query as a model");
}

[[noreturn]] void refuse_reading(const ViewQuery& view, std::string_view what) {
  refuse_view(view, std::format("uses {}, and a view may read only tables and views", what));
}

class NameQualifier : public Rewrite {
 public:
  NameQualifier(const ViewQuery& view, const QualifyName& qualify)
      : view_(view), qualify_(qualify) {}

  void expression(Expr& node) override {
    if (const Call* call = call_of(node);
        call && std::ranges::contains(kPryingFunctions, lower(call->function.name)))
      refuse_reading(view_, lower(call->function.name) + "()");
    descend(node);
  }

  void source(Source& node) override {
    if (is<Description>(node) || is<Listing>(node)) refuse_reading(view_, "DESCRIBE or SHOW");
    if (const auto* function = as<TableFunction>(node);
        function && calls(*function->call, {"query_table"}))
      refuse_reading(view_, "query_table()");
    if (auto* scan = std::get_if<Scan>(&node.node)) {
      auto [space, name] = qualify_(scan->name.parts());
      scan->name = {.schema = std::move(space), .name = std::move(name)};
    }
    descend(node);
  }

 private:
  const ViewQuery& view_;
  const QualifyName& qualify_;
};

// None where that depends on the tables' columns of the day.
std::optional<size_t> fixed_width(const Query& node) {
  if (const auto* operation = as<SetOperation>(node))
    return operation->kind == SetOperation::Kind::UnionByName ? std::nullopt
                                                              : fixed_width(*operation->inputs[0]);
  const auto* select = as<Select>(node);
  if (!select || has(select->items, is_star)) return std::nullopt;
  return select->items.size();
}

std::string as_view_column(const std::string& source, const Field& column) {
  const std::string value = "v." + sql::name(source);
  // DuckDB has no type that says all that these do.
  const auto is_held = [&](Kind kind) { return holds_kind({column}, kind); };
  const bool keeps_type = std::ranges::any_of(
      std::array{Kind::Other, Kind::Unknown, Kind::Geometry, Kind::Geography}, is_held);
  return std::format("{} AS {}", keeps_type ? value : sql::cast(value, column.type),
                     sql::name(column.name));
}

// A star's columns move when its table changes, so they are found by name.
std::string with_view_columns(const ViewQuery& view, const Query& body) {
  const std::optional<size_t> width = fixed_width(body);
  if (view.columns.empty() || width.value_or(view.columns.size()) != view.columns.size())
    refuse_view(view, std::format("has {} in its schema, which its query does not give",
                                  counted(std::ssize(view.columns), "column")));
  const bool are_noted = view.query_columns.size() == view.columns.size();
  Strings items;
  for (const auto& [at, column] : std::views::enumerate(view.columns)) {
    const std::string& by_name = are_noted ? view.query_columns[at] : column.name;
    items.push_back(as_view_column(width ? std::format("c{}", at) : by_name, column));
  }
  return std::format("SELECT {} FROM (\n{}\n) AS v{}", join(items), to_sql(body),
                     width ? std::format("({})", sql::numbered("c", *width)) : "");
}

}  // namespace
}  // namespace reble::syntax

namespace reble {

std::string standalone_sql(Engine& engine, const ViewQuery& view, const QualifyName& qualify) {
  const SyntaxTree tree = parse_query(engine, view.sql, view.origin);
  if (tree.columns_vary)
    syntax::refuse_view(view, "has a PIVOT that takes its columns from the rows");
  const QueryFacts facts = analyse(tree);
  if (!facts.files.empty()) syntax::refuse_reading(view, "the file " + *facts.files.begin());
  if (!facts.unversioned.empty()) syntax::refuse_reading(view, *facts.unversioned.begin());
  syntax::Query body = *tree.root;
  syntax::NameQualifier(view, qualify).query(body);
  return syntax::with_view_columns(view, body);
}

}  // namespace reble
