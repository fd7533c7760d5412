#include <format>

#include "commands/variables.h"
#include "engine/duckdb_session.h"
#include "project/project_query.h"
#include "project/recorded_model.h"
#include "project/sql_files/definition_files.h"
#include "support.h"

namespace reble::test {
namespace {

constexpr const char* kTwoTables =
    "CREATE TEMP TABLE t AS FROM (VALUES (1, 10), (2, 20)) v(a, b); "
    "CREATE TEMP TABLE u AS FROM (VALUES (1, 100), (3, 300)) v(a, c)";

Definitions defined(const std::string& macros, const Properties& models = {}) {
  DefinitionList all = macros_in(macros, "macros/m.sql");
  for (const auto& [name, sql] : models)
    all.push_back(inline_model_in("-- kind: inline\n" + sql, name + ".sql",
                                  {.placement = {.default_space = "shop"}}));
  all.append_range(
      read_variables("variables: {two: 2, name: t, ids: [1, 3]}", "reble.yml", "", {}));
  return gathered(all);
}

ReadQuery written_out(const Definitions& definitions, const std::string& sql) {
  check_macros(shared_engine(), definitions);
  return read_query(shared_engine(), definitions, sql, "q.sql");
}

// The columns' names and types, and then the rows.
Strings outcome_of(const UserQuery& query, const std::string& setup = "SELECT 1") {
  LocalStorage storage;
  DuckDbSession session(shared_engine(), storage);
  session.rows(std::format("{}; {}", kTwoTables, setup));
  const Relation result = session.stage(query);
  Strings lines;
  for (const Field& column : result.columns)
    lines.push_back(column.name + " " + column.type.text());
  Strings rows;
  for (const Json& row : session.rows("SELECT q::VARCHAR FROM " + result.from))
    rows.push_back(row[0]);
  if (!query.sql.contains("order by") && !query.sql.contains("ORDER BY")) std::ranges::sort(rows);
  lines.append_range(rows);
  return lines;
}

Strings plain_outcome(const std::string& sql) { return outcome_of({sql, "plain"}); }

TEST(Macros, GiveWhatDuckDbsOwnGive) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"f(x, y := 2) as x * y", "select f(a), f(a, 5), F(y := 1, x := b), f(1 + 1, y => 3) from t"},
      {"f(x) as 1, (x, y) as x + y", "select f(1), f(a, b) from t"},
      {"f(x) as x + 1; create temp function g(x) as f(f(x)) * 2", "select g(g(a)) k from t"},
      {"f(x) as (select c from u where u.a = x)", "select f(a), f(t.a), f(b // 10) from t"},
      {"f(x) as (select c from u where u.a = x)", "select f(a) k from t, range(1)"},
      {"f(x) as (select count(*) from u where u.a = x)", "select f(a) k from (from t)"},
      {"f(x) as (select c from u where u.a = x)", "select f(min(a)) k from t"},
      {"f(x) as (select c from u where u.a = x)", "select f(min(a)) k from t, range(1)"},
      {"f(x) as (select c from u where u.a = x)", "select a, f(a) k from t, range(1) group by a"},
      {"f(x, y) as y in (select c from u where u.a = x)", "select f(a, b * 10) k from (from t)"},
      {"f(x) as list_transform([1, 2], a -> a + x)", "select f(a) from t"},
      {"f(x) as [a + x for a in [1, 2] if a <= x]", "select f(a) from t"},
      {"f(x) as list_reduce([x, 5], lambda x, b: x + b)", "select f(b) from t"},
      {"f(x) as x + 1", "select list_transform([a], x -> f(x * 2)) k from t"},
      {"f(x) as x->'k'", R"(select f('{"k": 1}')::varchar k)"},
      {"f(x) as upper(x.k) || x.k", "select f({k: 'a'}), s.f() from (select {k: 'b'} s)"},
      {"f(x) as sum(x)::int", "select f(b) from t"},
      {"f(x) as max(x)", "select f(b) over (partition by a) from t"},
      {"f(x) as x * x", "select f(columns(*)) from t"},
      {"f(x) as {x: x}", "select f(a) from t"},
      {"f() as 2", "select a, -b from t order by f(), a"},
      {"f() as 2", "select count(*) from t group by f()"},
      {"f(x) as x", "select b, -a as a from t order by f(t.a)"},
      {"upper(x) as system.main.upper(x) || '!'", "select upper('a')"},
      {"f(x) as x * 2", "from t pivot (min(f(b)), max(f(b)) for a in (1, 2))"},
      {"f(x) as table select x, x + 1, t.a from t", "from f(3)"},
      {"f(x) as table select x as k, max(b) from t group by x", "from f(a) z(p, q)"},
      {"f(x) as table select c from u where u.a = x", "from t, f(t.a)"},
      {"f(x) as table (select 1 k), (x, y) as table (select y k)", "from f(1, 7)"},
      {"f(x) as table from query_table(x)", "with w as (select 5 k) from f(w), f('t')"},
      {"f(x) as table from query_table(x, true)", "from f(['t', 'u'])"},
      {"f(n) as table with recursive w(i) as (select 1 union all select i + 1 from w where i < n) "
       "from w",
       "with w as (select 9 j) from f(2), w"},
      {"f() as getvariable('two')",
       "select f(), getvariable('TWO') from u where a in getvariable('ids')"},
      {"f() as 1",
       "select a, -b from query_table(getvariable('name')) order by getvariable('two'), a"}};
  for (const auto& [macro, sql] : cases) {
    SCOPED_TRACE(macro + "; " + sql);
    const std::string create = "create temp macro " + macro;
    const ReadQuery read = written_out(defined(create), sql);
    EXPECT_THAT(read.uses, Not(IsEmpty()));
    EXPECT_EQ(outcome_of(read.query),
              outcome_of({sql, "own"}, create + "; SET VARIABLE two = 2; SET VARIABLE name = 't'; "
                                                "SET VARIABLE ids = [1, 3]"));
  }
}

TEST(Macros, KeepEachNameMeaningWhatItDidWhereItWasWritten) {
  const Definitions definitions = defined(
      "create macro rows_of_t() as table from t;"
      "create macro c_of(x) as (select c from u where u.a = x);"
      "create macro in_u(x) as exists (from u where u.a = x);"
      "create macro loud(x) as x.k.upper();"
      "create macro near(x) as table select c from u where u.a = x;"
      "create macro beside(x) as table with t as (select 0 z) from query_table(x), t",
      {{"stg", "select a, b + 1 as b from t"}, {"above", "with t as (from stg) select b from t"}});
  const Properties same{
      {"with t as (select 5 k) from rows_of_t(), t", "select *, 5 k from t"},
      {"select c_of(u.a) k from t u", "select c k from t left join u using (a)"},
      {"select c from t u, near(u.a)", "select 100 c"},
      {"select b from t, range(1) where not in_u(a)", "select 20 b"},
      {"select loud({k: 'a'}) k", "select 'A' k"},
      {"from beside('t')", "select *, 0 z from t"},
      {"with t as (select 5 k) select stg.b, t.k from stg, t", "select b + 1 b, 5 k from t"},
      {"with stg as (select 5 k) from above, stg", "select b + 1 b, 5 k from t"},
      {"with stg as (select b * 2 b from stg) from stg", "select (b + 1) * 2 b from t"},
      {"select shop.stg.b from shop.STG", "select b + 1 b from t"},
      {"select column_name from (describe above)", "select 'b' column_name"},
      {"pivot stg on a using max(b);", R"(select 11 "1", 21 "2")"}};
  for (const auto& [sql, plain] : same)
    EXPECT_EQ(outcome_of(written_out(definitions, sql).query), plain_outcome(plain)) << sql;
  const auto captured = [&] {
    written_out(definitions, "select (select max(shop.stg.b) from u as stg) from shop.stg");
  };
  EXPECT_THAT(captured, fails(Exit::BadModel, "beside another stg"));
}

TEST(Macros, AreSeenThroughByTheFacts) {
  const Definitions definitions = defined(
      "create macro recent() as table select a from t where b > getvariable('two');"
      "create macro age_of(d) as current_date - d + random()",
      {{"stg", "select age_of(a) as age from recent()"}});
  const QueryFacts facts = written_out(definitions, "select age from stg").facts;
  EXPECT_THAT(facts.tables, ElementsAre(Strings{"t"}));
  EXPECT_TRUE(facts.may_read("b"));
  EXPECT_FALSE(facts.may_read("c"));
  EXPECT_EQ(facts.clock, ClockUse::Day);
  EXPECT_THAT(facts.untracked, Contains("random()"));
  EXPECT_EQ(facts.filter_for({"t"}).parts.at(0).literal, "2");
}

TEST(Macros, AreWrittenOutInTheSyntaxThatOtherEnginesKnow) {
  const ReadQuery read =
      written_out(defined("create macro f(d) as extract(year from d + interval 3 day)"),
                  "select f(current_date) y, count(*) n, rank() over () r, [1] l from t "
                  "where a in getvariable('ids') and b in (select 1)");
  for (const char* part : {"EXTRACT(year FROM current_date + ", "INTERVAL 3 days", "count(*)",
                           "OVER ()", "[1]", R"("a" IN (1, 3))", R"("b" IN (SELECT 1))"})
    EXPECT_THAT(read.query.sql, HasSubstr(part));
}

TEST(Macros, MistakesNameFileAndLine) {
  const std::vector<std::array<std::string, 3>> cases{
      {"create macro f(x) as g(x);\ncreate macro g(x) as f(x)", "select 1",
       "m.sql:2: the macros form a cycle: f -> g -> f"},
      {"create macro f() as 1;\ncreate macro F() as 2", "select 1",
       "m.sql:2: the macro F is also defined at macros/m.sql:1"},
      {"\ncreate macro f(x int) as x", "select 1", "m.sql:2: the macro f has a typed parameter"},
      {"\n\ncreate macro f(x) as x + b", "select 1", "m.sql:3: b is no parameter"},
      {"\ncreate macro f(x) as x + * 2", "select 1", "m.sql:2: syntax error"},
      {"create macro f(x) as x + * 2", "select 1", "\n    create macro f(x) as x + * 2\n"},
      {"create macro f(x) as x from t", "select 1", "must be one expression"},
      {"create macro f(x) as x\ncreate macro g() as 1", "select 1",
       "m.sql:2: the macro before this one does not end"},
      {"drop table t", "select 1", "m.sql:1: only CREATE MACRO"},
      {"create macro f(x", "select 1", "m.sql:1: this bracket is not closed"},
      {"create macro f(x) as x", "select\nf(1, 2)", "q.sql:2: these arguments fit no form"},
      {"create macro f(x) as\ngetvariable('vat')", "select f(1)",
       "m.sql:2: the variable vat has no value"},
      {"", "select\ngetvariable(a) from t", "q.sql:2: getvariable takes"},
      {"create macro f(x) as x", "pivot t on a using max(f(b))", "can use no macro"},
      {"", "from one", "two.sql:3: the inline models form a cycle: one -> two -> one"}};
  for (const auto& [macros, sql, message] : cases) {
    EXPECT_THAT(
        [&] { written_out(defined(macros, {{"one", "from two"}, {"two", "\nfrom one"}}), sql); },
        fails(Exit::BadModel, message));
  }
}

TEST(Macros, ErrorsOfTheEngineNameTheTextThatHasTheMistake) {
  const Definitions definitions =
      defined("create macro f(x) as\nx + 1;\ncreate macro g(x) as\nnope(x)",
              {{"stg", "select a,\nzz from t"}});
  const Properties places{{"select\nf(\nmissing) from t", "q.sql:3: "},
                          {"select g(a) from t", "macros/m.sql:4: "},
                          {"from stg", "stg.sql:3: "}};
  for (const auto& [sql, place] : places)
    EXPECT_THAT([&] { outcome_of(written_out(definitions, sql).query); },
                fails(Exit::Failure, place));
}

TEST(Macros, ThatExplodeAreRefused) {
  for (const char* body : {"m{0}(x) + m{0}(x)", "m{0}(x + x)"}) {
    std::string macros = "create macro m0(x) as x;";
    for (int level = 0; level < 40; ++level)
      macros += std::format("create macro m{}(x) as {};", level + 1,
                            std::vformat(body, std::make_format_args(level)));
    EXPECT_THAT([&] { read_query(shared_engine(), defined(macros), "select\nm40(1)", "q.sql"); },
                fails(Exit::BadModel, "q.sql:2: this grows too large"));
  }
}

TEST(Variables, HaveTheTypesThatTheyLookLike) {
  const Properties typed{{"0.20", "0.20"},
                         {"-3", "-3"},
                         {"1e-05", "1e-05"},
                         {"007", "'007'"},
                         {"12e345", "'12e345'"},
                         {"'7'", "'7'"},
                         {R"("a\nb")", "'a\nb'"},
                         {"TRUE", "true"},
                         {"no", "'no'"},
                         {"null", "NULL"},
                         {"", "''"},
                         {"[1, '2', x]", "[1, '2', 'x']"},
                         {"[a]b]", "'[a]b]'"},
                         {"'a' or 'b'", "'''a'' or ''b'''"},
                         {"1); drop table t; --", "'1); drop table t; --'"}};
  for (const auto& [text, sql] : typed) EXPECT_EQ(typed_variable("v", text)->text, sql) << text;

  const Definitions read = gathered(read_variables(
      "variables: {a: '1', b: 1, c: {k: [1]}, d: '${D}'}\nprofiles: {ci: {variables: {B: '2'}}}",
      "reble.yml", "ci", {{"D", "4"}, {"REBLE_VARIABLES__E", "5"}}));
  Strings values;
  for (const DefinitionPtr& value : read.all(Definition::Kind::Variable))
    values.push_back(value->text + (value->is_secret() ? " secret" : ""));
  EXPECT_THAT(values, ElementsAre("'1'", "'2'", "{'k': [1]}", "'4' secret", "5 secret"));
}

TEST(RecordedModels, ReadBackWithTheDefinitionsThatTheyHad) {
  Definitions definitions =
      defined("\ncreate macro f(x) as\n\nx || getvariable('odd')", {{"stg", "from t\n"}});
  definitions.set(typed_variable("odd", "a\r\n-- reble: built with these definitions\n"));
  const std::string text = "select f(a) k from stg -- end";
  const ReadQuery then = written_out(definitions, text);
  const RecordedModel recorded = read_recorded(with_definitions(text, then.uses), {});
  EXPECT_EQ(recorded.text, text);
  EXPECT_EQ(digest_of(written_out(recorded.definitions, text).uses), digest_of(then.uses));

  const std::string pasted = with_definitions(text, then.uses);
  EXPECT_EQ(read_recorded(with_definitions(pasted, {}), {}).text, pasted);
  EXPECT_EQ(with_definitions(text, {}), text);
}

}  // namespace
}  // namespace reble::test
