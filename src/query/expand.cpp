#include "query/expand.h"

#include <format>
#include <ranges>

#include "base/error.h"
#include "engine/duckdb/tokens.h"
#include "query/cte_names.h"
#include "query/expander.h"
#include "query/expressions.h"
#include "query/parse.h"
#include "query/print.h"
#include "query/trees.h"
#include "query/walk.h"

namespace reble::syntax {
namespace {

void put_in_front(const std::vector<Cte>& models, Query& root) {
  auto* select = std::get_if<Select>(&root.node);
  const auto* description = select ? as<Description>(*select->from) : nullptr;
  if (description && root.ctes.empty() && select->items == Exprs{Expr{Star()}}) {
    // DESCRIBE takes no WITH.
    Query described = *description->query;
    put_in_front(models, described);
    Source from = *select->from;
    std::get<Description>(from.node).query = std::move(described);
    select->from = std::move(from);
  } else {
    root.ctes.insert_range(root.ctes.begin(), models);
  }
}

// The tree of such a PIVOT cannot be printed, so its text stays, behind the models that it reads.
std::string around_pivot(const ExpandedTree& tree, const QueryText& query, PrintedSpans& spans) {
  if (tree.first_own_change)
    throw Error(
        Exit::BadModel,
        query.origin +
            ":1: a query whose PIVOT takes its columns from the rows can read inline models "
            "by their bare names, and can use no macro or variable",
        "move those to an inline model, or list the values, as in: ON month IN (1, 2, 3)");
  Query front = as_query(all_from(Source{Scan{{.name = {.name = "pivot"}}}}));
  front.ctes = tree.models;
  rename_hiding_ctes(front);
  std::string sql = to_sql(front, &spans);
  sql.resize(sql.rfind("\"pivot\""));
  const std::vector<duck::Token> tokens = duck::tokenise(query.text);
  const auto end = std::ranges::find(tokens, ";", &duck::Token::text);
  sql += "(";
  for (const duck::Token& token : std::span(tokens.begin(), end)) {
    const size_t at = sql.size() + token.offset;
    spans.push_back({at, at + token.text.size(), {static_cast<uint32_t>(token.offset)}});
  }
  return sql + query.text.substr(0, end == tokens.end() ? std::string::npos : end->offset) + "\n)";
}

struct WrittenOut {
  ExpandedTree tree;
  std::string sql;  // Empty if the query uses nothing.
  PrintedSpans spans;

  // Inner spans come first.
  [[nodiscard]] std::optional<Place> place_at(size_t offset) const {
    const auto span = std::ranges::find_if(
        spans, [&](const PrintedSpan& one) { return one.from <= offset && offset < one.until; });
    return span == spans.end() ? std::nullopt : std::optional(span->place);
  }
};

WrittenOut write_out(Engine& engine, const Definitions& definitions, const QueryText& query,
                     const ViewBodies* views = nullptr) {
  const SyntaxTree parsed = parse_query(engine, query.text, query.origin);
  WrittenOut out{expand_tree(engine, definitions, query, *parsed.root, views)};
  if (out.tree.uses.empty()) return out;
  if (parsed.columns_vary) {
    out.sql = around_pivot(out.tree, query, out.spans);
  } else {
    put_in_front(out.tree.models, out.tree.root);
    rename_hiding_ctes(out.tree.root);
    out.sql = to_sql(out.tree.root, &out.spans);
  }
  return out;
}

// What is left of the reader's variables stays as it is.
const Definitions& no_definitions() {
  static const Definitions none = [] {
    Definitions empty;
    empty.may_lack_values = true;
    return empty;
  }();
  return none;
}

struct SecretTexts : Walk {
  Strings found;

  void expression(const Expr& node) override {
    if (const std::string* text = text_of(node)) found.push_back(*text);
    descend(node);
  }
};

std::string without_secrets(Engine& engine, const DefinitionList& uses, std::string message) {
  constexpr size_t shortest = 4;  // Anything shorter is in most messages by chance.
  for (const DefinitionPtr& value : uses) {
    if (!value->is_secret()) continue;
    SecretTexts texts;
    texts.found = {value->text};
    texts.expression(*parse_definition(engine, *value).overloads[0].value);
    for (const std::string& text : texts.found) {
      if (text.size() >= shortest) message = replace_all(message, text, "<" + value->name + ">");
    }
  }
  return message;
}

}  // namespace
}  // namespace reble::syntax

namespace reble {

Expansion expand(Engine& engine, const Definitions& definitions, const QueryText& query) {
  syntax::WrittenOut out = syntax::write_out(engine, definitions, query);
  return {std::move(out.sql),
          {std::from_range, out.tree.uses | std::views::values},
          out.tree.lacks_values};
}

UserQuery::Explainer explainer_for(Engine& engine, DefinitionList uses, QueryText query) {
  // Errors are rare, so the places are worked out anew for one, and never cached.
  return [&engine, uses = std::move(uses), query = std::move(query)](std::optional<size_t> offset,
                                                                     std::string_view problem) {
    const std::string message = syntax::without_secrets(engine, uses, std::string(problem));
    if (!offset) return query.origin + ": " + message;
    Definitions definitions;
    definitions.may_lack_values = true;
    for (const DefinitionPtr& used : uses) definitions.set(used);
    const syntax::WrittenOut out = syntax::write_out(engine, definitions, query);
    const auto place = out.place_at(*offset);
    return place ? out.tree.sources.locate(*place, message) : query.origin + ": " + message;
  };
}

std::string expand_views(Engine& engine, const ViewBodies& views, const QueryText& query) {
  return syntax::write_out(engine, syntax::no_definitions(), query, &views).sql;
}

UserQuery::Explainer explainer_for_views(Engine& engine, ViewBodies views, QueryText query,
                                         UserQuery::Explainer reader) {
  return [&engine, views = std::move(views), query = std::move(query), reader = std::move(reader)](
             std::optional<size_t> offset, std::string_view problem) {
    if (!offset) return reader(std::nullopt, problem);
    const auto out = syntax::write_out(engine, syntax::no_definitions(), query, &views);
    const auto place = out.place_at(*offset);
    if (!place || !place->offset) return reader(std::nullopt, problem);
    if (*place->offset <= query.text.size()) return reader(*place->offset, problem);
    // The view's text here is ours, so only its name is worth showing.
    return reader(out.tree.sources.outermost(*place).offset,
                  std::format("in {}: {}", out.tree.sources.file_at(*place), problem));
  };
}

void check_macros(Engine& engine, const Definitions& definitions) {
  for (const auto kind : {Definition::Kind::Macro, Definition::Kind::TableMacro}) {
    for (const DefinitionPtr& macro : definitions.all(kind))
      syntax::try_out(engine, definitions, macro);
  }
}

}  // namespace reble
