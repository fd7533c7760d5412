#include <random>

#include "engine/duckdb/database.h"
#include "query/duckdb/tree_reader.h"
#include "query/expressions.h"
#include "query/print.h"
#include "query/query_facts.h"
#include "query/walk.h"
#include "support.h"
#include "support_queries.h"

namespace reble::test {
namespace {

SyntaxTree parsed(const std::string& sql) { return parse_query(shared_engine(), sql, "q.sql"); }

std::string reprinted(const std::string& sql) { return syntax::to_sql(*parsed(sql).root); }

// The columns' names and types, and then the rows.
std::vector<Json> outcome_of(const std::string& sql) {
  duck::Connection connection(shared_engine().database());
  std::vector<Json> all = connection.rows("describe " + sql);
  all.append_range(connection.rows("select columns(*)::text from (" + sql + ") order by all"));
  return all;
}

TEST(StoredFingerprints, KeepTheirValues) {
  ASSERT_GT(stored_shapes().size(), 70);
  for (const auto& [hash, sql] : stored_shapes())
    EXPECT_EQ(analyse(parsed(sql)).shape.substr(0, hash.size()), hash) << sql;
}

TEST(StoredFingerprints, TellAGrandTotalFromNone) {
  const auto shape = [](const std::string& groups) {
    return analyse(parsed("select a, count(*) from t group by " + groups)).shape;
  };
  EXPECT_NE(shape("a"), shape("rollup (a)"));
  EXPECT_NE(shape("grouping sets ((a), (b))"), shape("grouping sets ((a), (b), ())"));
}

TEST(PrintedSql, ParsesAsTheSameTreeForEveryKindOfNode) {
  for (const StoredShape& shape : stored_shapes()) {
    const SyntaxTree tree = parsed(shape.sql);
    if (tree.columns_vary) continue;
    const std::string printed = syntax::to_sql(*tree.root);
    EXPECT_TRUE(*parsed(printed).root == *tree.root) << shape.sql << "\n" << printed;
  }
  EXPECT_FALSE(*parsed("select f(a + 1)").root == *parsed("select f(a + 2)").root);
}

TEST(PrintedSql, KeepsTheNamesTypesAndValuesOfColumns) {
  for (const char* sql : {
           "select 1, -2147483648, 99999999999999999999, 007.50, .5, 1e0, -1e999, 'It''s', null",
           "select 1::varchar(3), 1::decimal, cast(1 as numeric(5)), decimal '1.5', 1::double",
           "select date '2026-01-02', date('2026-01-02'), '2026-01-02'::date, true, 1 is true",
           "select interval 3 day, interval (1.5) second, interval '1 week', to_days(3)",
           "select list_transform([1], lambda x: x + 1), '[4]'::json -> 0, [1, 2, 3][2:], {'A': 1}",
           "select (with c as materialized (select 1) select count(*) from c, range(2))",
           "select Range, sum(range) over (order by range), count(*) from range(3) group by 1",
           "select range % 2, count(*) from range(5) group by rollup (range % 2)",
       })
    EXPECT_EQ(outcome_of(reprinted(sql)), outcome_of(sql)) << sql;
}

// Each @ is filled with another, in brackets or not, so that the parser's precedence decides.
std::string random_expression(std::mt19937& random, int depth) {
  static const Strings leaves = split(R"(a|T."b c"|1|-2|3.50|4e0|'x'|null|true|#1)", '|');
  static const Strings forms = split(
      "@ + @;@ - @;@ * @;@ / @;@ % @;@ ** @;- @;@ || @;@ & @;@ = @;@ < @;@ and @;@ or @;not @;"
      "@ is null;@ is not true;@ is distinct from @;@ between @ and @;@ in (@, @);@ not like @;"
      "@::int;@ collate nocase;(@)[@];(@)[@ : @];(@).f;[@, @];{'k': @};@ -> @;f(@, n := @);"
      "f(lambda x : @);case when @ then @ end;interval (@) day;(select @);@ > all (select @);"
      "sum(@) over (order by @ rows (@) preceding)",
      ';');
  if (depth == 0) return leaves[random() % leaves.size()];
  std::string text;
  for (const char c : forms[random() % forms.size()]) {
    if (c != '@') {
      text += c;
      continue;
    }
    const std::string part = random_expression(random, static_cast<int>(random() % depth));
    text += random() % 2 == 0 ? part : "(" + part + ")";
  }
  return text;
}

TEST(PrintedSql, ParsesAsTheSameTreeForRandomExpressions) {
  std::seed_seq seed{15};
  std::mt19937 random(seed);
  int valid = 0;
  for (int i = 0; i < 500; ++i) {
    const std::string sql = "select " + random_expression(random, 4) + " from T";
    SyntaxTree tree;
    try {
      tree = parsed(sql);
    } catch (const Error&) {
      continue;  // Such as "a = b = c".
    }
    ++valid;
    const std::string printed = syntax::to_sql(*tree.root);
    EXPECT_TRUE(*parsed(printed).root == *tree.root) << sql << "\n" << printed;
  }
  EXPECT_GT(valid, 400);
}

// What each name in a FROM clause stands for, and its line.
Strings resolved(const std::string& sql) {
  struct Names : syntax::Walk {
    std::string text;
    Strings found;

    void source(const syntax::Source& node) override {
      std::string what = syntax::is<syntax::FileScan>(node) ? "file" : "";
      if (const auto* scan = syntax::as<syntax::Scan>(node))
        what = std::format("scan {}", std::to_underlying(scan->id));
      if (const auto* ref = syntax::as<syntax::CteRef>(node))
        what =
            std::format("{} {}", ref->is_recurring ? "all" : "cte", std::to_underlying(ref->cte));
      if (!what.empty())
        found.push_back(std::format("{} @{}", what, line_at(text, node.place.offset.value())));
      descend(node);
    }
  } names;
  names.text = sql;
  names.query(*parsed(sql).root);
  return names.found;
}

TEST(QueryTree, ResolvesEachNameInAFromClause) {
  EXPECT_THAT(resolved("from t a,\nt b,\n't.csv'"),
              ElementsAre("scan 0 @1", "scan 1 @2", "file @3"));
  EXPECT_THAT(resolved("with t as (from t)\nfrom (with T as (from t)\nfrom t),\nt, s.t"),
              ElementsAre("scan 0 @1", "cte 0 @2", "cte 1 @3", "cte 0 @4", "scan 1 @4"));
  EXPECT_THAT(resolved("with recursive r as (from r union\nfrom r, recurring.r)\nfrom r"),
              ElementsAre("scan 0 @1", "cte 0 @2", "all 0 @2", "cte 0 @3"));
}

TEST(QueryTree, ARewriteChangesACopy) {
  struct ReplaceScans : syntax::Rewrite {
    void source(syntax::Source& node) override {
      descend(node);
      if (!syntax::is<syntax::Scan>(node)) return;
      node.alias = syntax::name_of(node);
      node.node = syntax::DerivedTable{syntax::Ref<syntax::Query>(parsed("select 7 as n").root)};
    }
  };
  const std::string sql = "with c as (from t) select n + (select t.n from t) as n from c";
  const SyntaxTree tree = parsed(sql);
  syntax::Query copy = *tree.root;
  ReplaceScans().query(copy);
  EXPECT_EQ(outcome_of(syntax::to_sql(copy)), outcome_of("select 14 as n"));
  EXPECT_TRUE(*tree.root == *parsed(sql).root);
}

TEST(QueryTree, RefusesWhatItDoesNotKnow) {
  const auto reading = [](const char* members) {
    return [members] {
      syntax::read_tree(parse_json(std::format(R"({{"cte_map": {{}}, {}}})", members)), {});
    };
  };
  EXPECT_THAT(reading(R"("type": "MATCH_NODE")"), fails(Exit::BadModel, "MATCH_NODE"));
  EXPECT_THAT(reading(R"("type": "SELECT_NODE", "from_table": {"type": "EMPTY", "hint": 1})"),
              fails(Exit::BadModel, "(hint)"));
}

}  // namespace
}  // namespace reble::test
