#include "query/parse.h"

#include <format>

#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb/tokens.h"
#include "engine/syntax.h"
#include "query/duckdb/tree_reader.h"
#include "query/duckdb/value_reader.h"
#include "query/print.h"
#include "query/walk.h"

// This folder alone knows the JSON in which DuckDB gives its parse.
namespace reble {
namespace {

// Each further level doubles the time that DuckDB takes to bind the query.
constexpr int kMaxExpressionSubqueries = 20;
constexpr int kMaxNesting = 1000;
constexpr const char* kTooDeep = "the query is nested too deeply";
constexpr const char* kSplitHint = "split it into several models";

Json serialise(duck::Connection& connection, const std::string& query, const std::string& origin) {
  // Not skip_empty, which would drop the empty grouping set of a ROLLUP.
  const std::string text = connection.rows(
      std::format("SELECT json_serialize_sql({}, skip_default := true, skip_null := true)",
                  sql::text(query)))[0][0];
  try {
    return parse_json(text);
  } catch (const Error& error) {
    throw Error(Exit::BadModel, error.what(), kSplitHint).at("its syntax tree").at(origin);
  }
}

std::optional<syntax::Literal> fold(duck::Connection& connection, const syntax::Expr& constant) {
  const std::string select =
      syntax::to_sql({.node = syntax::Select{.items = {constant}, .from = syntax::Source()}});
  const std::string text = connection.rows(
      std::format("SELECT json_serialize_plan({}, skip_null := true, optimize := true)",
                  sql::text(select)))[0][0];
  const Json plan = Json::parse(text, nullptr, false);
  const Json::json_pointer value("/plans/0/expressions/0/value");
  return plan.contains(value) ? syntax::read_value(plan.at(value)) : std::nullopt;
}

// How deeply subqueries lie within one another's expressions. Those in FROM do not count.
struct SubqueryDepth : syntax::Walk {
  int depth = 0;
  int deepest = 0;

  void expression(const syntax::Expr& node) override {
    const int step = syntax::is<syntax::Subquery>(node) ? 1 : 0;
    depth += step;
    deepest = std::max(deepest, depth);
    descend(node);
    depth -= step;
  }
};

// Empty unless the brackets alone are too deep. One around a query counts twice.
std::optional<size_t> too_deep_at(const std::vector<duck::Token>& tokens) {
  std::vector<int> levels{0};
  for (const auto& [first, next] : std::views::pairwise(tokens)) {
    if (next.depth <= first.depth || first.depth < 0) continue;
    const bool starts_query =
        std::ranges::contains(Strings{"select", "from", "with"}, lower(next.text));
    levels.resize(next.depth);
    levels.push_back(levels.back() + (starts_query ? 2 : 1));
    if (levels.back() > kMaxNesting) return first.offset;
  }
  return std::nullopt;
}

std::string syntax_hint(const std::string& sql) {
  if (sql.contains("{{") || sql.contains("{%"))
    return "models are plain SQL: write table names in place of templates";
  if (lower(sql).contains(" default."))
    return R"(default is a keyword: write "default".table, or the table's name alone)";
  return {};
}

[[noreturn]] void refuse(const std::string& origin, const std::string& sql, size_t offset,
                         std::string_view message, std::string hint = {}) {
  throw Error(Exit::BadModel, locate(origin, sql, offset, message), std::move(hint));
}

}  // namespace

bool SyntaxTree::lists_tables() const {
  const auto* select = syntax::as<syntax::Select>(*root);
  const auto* listing = select ? syntax::as<syntax::Listing>(*select->from) : nullptr;
  return listing && listing->subject != syntax::Listing::Subject::TablesIn;
}

SyntaxTree parse_query(Engine& engine, const std::string& sql, const std::string& origin) {
  check_query_size(sql, origin);
  const auto tokens = duck::tokenise(sql);
  if (const auto offset = too_deep_at(tokens)) refuse(origin, sql, *offset, kTooDeep, kSplitHint);
  duck::Connection connection(engine.database());
  Json parsed = serialise(connection, sql, origin);
  if (member(parsed, "error_type") == "parser") {
    const size_t offset = parse_number<size_t>(parsed.value("position", "")).value_or(0);
    const std::string message = split(parsed.value("error_message", ""), '\n').front();
    if (message.starts_with("Max expression depth"))
      refuse(origin, sql, offset, kTooDeep, kSplitHint);
    refuse(origin, sql, offset, message, syntax_hint(sql));
  }
  const auto starts = duck::statement_starts(tokens);
  if (starts.empty()) refuse(origin, sql, sql.size(), "there is no query", "write one SELECT");
  if (starts.size() > 1) {
    refuse(origin, sql, starts[1], "a second statement starts here",
           "keep to one query; use WITH for steps");
  }
  const bool columns_vary = parsed.at("error") == true;
  const std::string stand_in = columns_vary ? duck::with_pivots_as_aggregates(sql, tokens) : "";
  if (columns_vary) parsed = serialise(connection, stand_in, origin);
  if (parsed.at("error") == true || parsed.at("statements").size() != 1) {
    refuse(origin, sql, starts[0], "this is not a read-only query", "write one SELECT");
  }
  SyntaxTree tree{.columns_vary = columns_vary};
  try {
    tree.root = syntax::read_tree(
        parsed["statements"][0]["node"],
        {columns_vary ? duck::tokenise(stand_in) : tokens, !columns_vary,
         [&](const syntax::Expr& constant) { return fold(connection, constant); }});
  } catch (const Error& error) {
    refuse(origin, sql, starts[0], error.what(), error.hint());
  }
  SubqueryDepth nesting;
  nesting.query(*tree.root);
  if (nesting.deepest > kMaxExpressionSubqueries) {
    refuse(origin, sql, starts[0],
           std::format("subqueries in expressions are nested more than {} deep",
                       kMaxExpressionSubqueries),
           "use WITH for steps");
  }
  return tree;
}

std::string name_of_only_column(Engine& engine, const std::string& select) {
  const std::string text =
      duck::Connection(engine.database())
          .rows(std::format("SELECT json_deserialize_sql(json_serialize_sql({}))",
                            sql::text(select)))[0][0];
  return text.substr(std::string_view("SELECT ").size());
}

}  // namespace reble
