#include <random>

#include "engine/duckdb_session.h"
#include "query/expressions.h"
#include "support_sales.h"
#include "support_shortcuts.h"

namespace reble::test {
namespace {

std::string incremental(std::string_view key, std::string_view sql) {
  return std::format("-- kind: incremental\n-- key: {}\n{}", key, sql);
}

class Increments : public Shortcuts {
 protected:
  Increments() {
    sell("(1, 1, 1, 5), (2, 1, 2, 6), (3, 2, 1, 7), (4, 2, 1, 8)");
    lake.append("online", "from (values (1000, 1, 3, 9)) t(id, day, shop, amount)");
    lake.append("shops", "from (values (1, 'oslo'), (2, 'rome'), (5, 'bern')) t(shop, city)");
  }

  void sell(const std::string& rows, std::string_view table = "sales") {
    lake.append(table, std::format("from (values {}) t(id, day, shop, amount)", rows));
  }

  void build(std::string_view key, std::string_view sql) {
    checkout.files["m"] = incremental(key, sql);
    run("main");
  }
};

TEST_F(Increments, EachShapeKeepsItsUntouchedFilesOrSaysWhyNot) {
  const auto name = [](const Shape& shape) { return std::format("m{}", &shape - kShapes.data()); };
  for (const Shape& shape : kShapes)
    checkout.files[name(shape)] = incremental(shape.key, shape.sql);
  run("main");
  std::map<std::string, std::set<std::string>> first_files;
  for (const Shape& shape : kShapes) first_files[name(shape)] = files(name(shape));
  const auto expect_modes = [&] {
    Modes modes = refresh();
    for (const Shape& shape : kShapes) {
      EXPECT_EQ(modes[name(shape)], "incremental") << shape.sql << reasons[name(shape)];
      EXPECT_THAT(reasons[name(shape)],
                  HasSubstr(shape.keyless == nullptr ? "only" : shape.keyless))
          << shape.sql;
    }
    expect_main_as_if_forced();
  };

  sell("(5, 20, 5, 4), (6, 20, 5, 3)");
  expect_modes();
  for (const Shape& shape : kShapes) {
    // New rows take a row of these away.
    if (shape.keyless != nullptr || std::string_view(shape.sql).contains("from shops ")) continue;
    EXPECT_THAT(files(name(shape)), testing::IsSupersetOf(first_files[name(shape)])) << shape.sql;
  }
  sell("(7, 1, 2, 1), (8, null, null, 2)");  // Late, and without a group.
  expect_modes();
  drop_file("sales", 1);
  expect_modes();
}

TEST_F(Increments, LateRowsRewriteOnlyTheFileThatHasTheirGroup) {
  build("day", "select day, sum(amount) as total from sales group by day");
  const auto first = files("m");
  sell("(5, 3, 1, 1)");
  refresh();
  sell("(6, 3, 1, 2)");
  refresh();
  EXPECT_EQ(reasons["m"], "sales has changed; only 1 value of (day) computed again");
  EXPECT_THAT(files("m"), testing::AllOf(testing::SizeIs(2), testing::IsSupersetOf(first)));
  EXPECT_THAT(lake.rows("m"), ElementsAre("1, 11", "2, 15", "3, 3"));
}

TEST_F(Increments, ChainsAndLooksPastCompactions) {
  checkout.files["daily"] = incremental("day", "select day, count(*) as n from m group by day");
  build("id", "from sales where amount > 1");
  sell("(5, 3, 1, 2)");
  lake.compact("sales");
  lake.compact("m");
  sell("(6, 3, 1, 2)");
  EXPECT_EQ(refresh(), (Modes{{"m", "incremental"}, {"daily", "incremental"}}));
  EXPECT_THAT(lake.rows("daily"), ElementsAre("1, 2", "2, 2", "3, 2"));
}

TEST_F(Increments, OneThatChangesNoRowLeavesItsDescendantsAlone) {
  checkout.files["ids"] = "select * from m";
  build("id", "from sales where amount % 2 = 1");
  sell("(5, 3, 1, 2)");
  EXPECT_EQ(refresh(), (Modes{{"m", "incremental"}, {"ids", "skipped"}}));
}

TEST_F(Increments, AnEditAndForceAreBuiltInFullAndTheirReadersGetOnlyTheChange) {
  checkout.files["reader"] = "-- incremental: always\nselect id, city from m";
  build("id", "select id, city from sales left join shops using (shop)");
  const auto expect_full = [&](const Selection& selection, const char* why) {
    EXPECT_EQ(run("main", selection)["m"], "full");
    EXPECT_THAT(checkout.warnings(), Contains(HasSubstr(why)));
  };
  expect_full({.force = true}, "--force");
  const auto first = files("reader");
  checkout.files["m"] += " union all select 99, 'riga'";
  expect_full({}, "its SQL is edited");
  EXPECT_THAT(files("reader"), testing::AllOf(testing::SizeIs(2), testing::IsSupersetOf(first)));
}

TEST_F(Increments, EachFullBuildSaysWhatPreventsAnIncrement) {
  const Properties obstacles{
      {"select id, now() is null as never from sales", "it uses now()"},
      {"select id\nfrom sales limit 9", "a LIMIT without ORDER BY (m.sql:4)"},
      {"select day as id, list(amount) as l from sales group by 1", "list takes rows in the order"},
      {"select id from sales where 'a' collate nocase = 'A'", "it has a collation"},
      {"with recursive r as (select min(id) id from sales union select id + 1 from r where id < 3) "
       "from r",
       "a recursive query"}};
  int id = 10;
  for (const auto& [sql, why] : obstacles) {
    build("id", sql);
    sell(std::format("({}, 3, 1, 2)", ++id));
    EXPECT_EQ(refresh()["m"], "full") << sql;
    EXPECT_THAT(reasons["m"], HasSubstr(why));
  }
}

TEST_F(Increments, AutoTakesASmallChangeOfALargeTableAndNoOther) {
  checkout.files["m"] = "select id, amount from sales";
  run("main");
  sell("(5, 3, 1, 2)");
  EXPECT_EQ(refresh()["m"], "full");

  checkout.increments.least_values = 100;
  lake.append("sales", "select i::int, 1, 1, 1 from range(10, 200) t(i)");
  EXPECT_EQ(refresh()["m"], "full");
  EXPECT_THAT(reasons["m"], HasSubstr("an increment would cost more"));
  sell("(6, 3, 1, 2)");
  EXPECT_EQ(refresh()["m"], "incremental");

  checkout.increments.chosen = IncrementUse::Never;
  sell("(7, 3, 1, 2)");
  EXPECT_EQ(refresh()["m"], "full");
}

TEST_F(Increments, TotalsAreKeptWithTheBuildAndMayBeLost) {
  build("n", "select count(*) as n, avg(amount * 0.01) as mean, max(amount) as most from sales");
  const auto expect_after = [&](const char* row, const char* method) {
    sell(row);
    EXPECT_EQ(refresh()["m"], "incremental");
    EXPECT_THAT(reasons["m"], HasSubstr(method));
    expect_main_as_if_forced();
  };
  expect_after("(5, 3, 1, 2)", "all rows were read once");
  expect_after("(6, 3, 1, 9)", "its kept rows");
  lake.compact("m");
  drop_file("sales", 1);
  expect_after("(7, 3, 1, 1)", "its kept rows");
  drop_file("sales", 1);
  expect_after("(9, 3, 1, 1)", "a min or max has lost its value");
  lake.storage.remove(provenance_of(lake.state("m"))->kept.at(0).path);
  expect_after("(8, 3, 1, 1)", "all rows were read once");
}

TEST_F(Increments, AFullBuildOnMainKeepsTotalsAndItsOrder) {
  checkout.increments = {.usual = IncrementUse::Always, .verifies = true, .least_values = 10};
  const std::string grouped = "select day, shop, sum(amount) as total from sales group by all ";
  const Properties totalled{{"named", grouped + "order by TOTAL desc"},
                            {"numbered", grouped + "order by 3 desc"}};
  checkout.files = {totalled.begin(), totalled.end()};
  checkout.files["computed"] = grouped + "order by -sum(amount)";
  run("draft");
  EXPECT_THAT(provenance_of(lake.state("named", "draft"))->kept, testing::IsEmpty());
  discard_branch(checkout.workspace(), "draft");

  for (const auto& [model, mode] : run("main")) {
    EXPECT_EQ(mode, "full");
    EXPECT_EQ(provenance_of(lake.state(model))->kept.size(), totalled.count(model));
    DuckDbSession session(lake.engine, lake.storage);
    session.bind_table({"stored"}, lake.state(model), {});
    EXPECT_EQ(session.rows("select string_agg(total, ' ') from stored")[0][0], "15 6 5") << model;
  }
  sell("(5, 1, 1, 2)");
  refresh();
  EXPECT_THAT(reasons["named"], HasSubstr("taken into its kept rows"));
  expect_main_as_if_forced();
}

TEST_F(Increments, TheFirstRowsOfABareInputAreTakenAgain) {
  checkout.increments.usual = IncrementUse::Always;
  checkout.files["m"] = "from sales order by id desc limit 2";
  run("main");
  sell("(5, 3, 1, 2)");
  refresh();
  EXPECT_THAT(lake.rows("m"), ElementsAre("4, 2, 1, 8", "5, 3, 1, 2"));
}

TEST_F(Increments, OnlyColumnsThatCannotMatterAreLeftOutOfAChange) {
  const auto needs_amount = [&](const std::string& sql) {
    return analyse(parse_query(lake.engine, sql, "m")).may_need({"sales"}, "amount");
  };
  EXPECT_FALSE(
      needs_amount("select city from shops s where exists (from sales where s.shop = id)"));
  EXPECT_FALSE(needs_amount("select shops from sales join shops using (shop)"));
  for (const char* sql :
       {"select s from sales s", "select 1 where exists (select distinct * from sales offset 2)",
        "select 1 where exists (from (select distinct * from sales) offset 2)",
        "select 1 where exists (from sales except from online)",
        "select 1 where exists (from sales where columns(*) > 0)"})
    EXPECT_TRUE(needs_amount(sql)) << sql;
}

TEST_F(Increments, AnAsOfJoinFindsNoPartnerForANull) {
  // DuckDB sorts only where the left side is large.
  lake.append("trades",
              "select nullif(i % 3, 2) as k, if(i % 2 = 0, i, null) as t from range(200) r(i)");
  lake.append(
      "quotes",
      "select nullif(i % 3, 2) as k, if(i % 5 > 0, i, null) as t, i as v from range(200) r(i)");
  const auto add = [&](const std::string& name, const std::string& sql, const char* equal,
                       const char* order, const char* pick) {
    checkout.files[name] = sql;
    checkout.files[name + "_by_hand"] = std::format(
        "select k, t, (select {}(v) from quotes q where l.k {} q.k and l.t {} q.t) as v from "
        "trades l",
        pick, equal, order);
  };
  const std::string head = "select l.k, l.t, v from trades l asof left join quotes q on l.k ";
  add("before", head + "= q.k and l.t >= q.t", "=", ">=", "max");
  add("after", head + "= q.k and q.t > l.t", "=", "<", "min");
  add("null_keys", head + "is not distinct from q.k and l.t >= q.t", "is not distinct from",
      ">=", "max");
  add("shared", "from trades asof left join quotes using (k, t)", "=", ">=", "max");
  checkout.increments.usual = IncrementUse::Always;
  run("main");
  for (int round = 0; round < 2; ++round) {
    for (const std::string name : {"before", "after", "null_keys", "shared"})
      EXPECT_EQ(lake.rows(name), lake.rows(name + "_by_hand")) << name;
    lake.append("trades", "select i % 2 as k, if(i > 99, i, null) as t from range(200) r(i)");
    refresh();
  }
}

// Which of two tied rows a build picked cannot be computed again, so only a key can find it.
TEST_F(Increments, ATieLeavesNoRowBehindThatIsGone) {
  const std::string latest =
      "(from sales qualify row_number() over (partition by day order by shop) = 1)";
  checkout.increments.usual = IncrementUse::Always;
  checkout.files = {{"keyed", "select day, id, city from " + latest +
                                  " join shops using (shop) where id % 2 = 0"},
                    {"keyless", "select id from " + latest + " where id % 2 = 0"}};
  sell("(10, 7, 1, 1)");
  sell("(11, 7, 1, 1), (12, 8, 1, 1)");
  sell("(13, 8, 1, 1)");
  run("main");
  drop_file("sales", 2);
  drop_file("sales", 1);
  refresh();
  EXPECT_THAT(reasons["keyless"], HasSubstr("row_number has rows that are tied"));
  for (const char* model : {"keyed", "keyless"})
    EXPECT_THAT(join(lake.rows(model)), Not(testing::ContainsRegex("10|12"))) << model;
}

TEST_F(Increments, AWindowOnTheDateTakesInOnlyTheDaysThatEnterOrLeaveIt) {
  lake.now_ms = system_now_ms();
  lake.append("visits", "select i::int as id, current_date + i::int as day from range(-5, 5) t(i)");
  build("id", "select id from visits where day > current_date - 3 and day <= current_date");
  lake.advance_days(2);
  lake.append("visits", "select 20, current_date + 2");
  EXPECT_EQ(refresh()["m"], "incremental");
  EXPECT_THAT(lake.rows("m"), ElementsAre("0", "1", "2", "20"));
  lake.advance_days(1);
  EXPECT_EQ(refresh()["m"], "incremental");
  EXPECT_THAT(lake.rows("m"), ElementsAre("1", "2", "20", "3"));
}

TEST_F(Increments, NamesAndTypesMeanWhatTheyDoInAFullBuild) {
  lake.now_ms = system_now_ms();
  checkout.increments = {.usual = IncrementUse::Always, .least_values = 0};
  const Properties maintained{
      {"dated",
       "with a as (select id, amount * (current_date - date '2020-01-01') as x, 'on ' || "
       "current_date as label from sales) from a where id > 0"},
      {"keyed",
       "with a as (select map {'Shop': shop} as p, amount from sales) select p.Shop as shop, "
       "sum(amount) as total from a group by 1"},
      {"aliased", "select shop, count(*) as c0, c0 * 2 as twice from sales group by rollup (shop)"},
      {"rounded",
       "select (shop + 0.25)::decimal(38, 3) as k, sum(amount * 0.5e0) as total from sales group "
       "by 1 union all select 9::decimal(38, 0), 1"},
      {"replaced",
       "select distinct on (shop) * replace (0 as shop), shop as own from sales order by shop, id "
       "desc"},
      {"endless",
       "select max(if(id > 4, 'infinity', '2020-01-01')::date) = 'infinity' as is_open, count(*) "
       "as n from sales"},
      {"single", "select count(*) as n from sales limit 5"}};
  const Properties refused{
      {"sorted",
       "select shop, any_value(amount) as most from (from sales order by "
       "amount desc) group by shop"},
      {"unnamed",
       "with a as (select id, current_date - id from sales) select a::text as "
       "line, columns('current')::text as day from a"},
      {"twins", std::format("select id from \"{0}\".sales where exists (from "
                            "online as sales where sales.day = \"{0}\".sales.day)",
                            table_name("sales").space)}};
  checkout.files = {maintained.begin(), maintained.end()};
  checkout.files.insert(refused.begin(), refused.end());
  run("main");
  for (const char* rows : {"(5, 3, 1, 20)", "(6, 1, 2, 30)"}) {
    sell(rows);
    for (const auto& [model, mode] : refresh())
      EXPECT_EQ(mode, refused.contains(model) ? "full" : "incremental") << reasons[model];
    expect_main_as_if_forced();
  }
}

TEST_F(Increments, APairOfRowsThatNeverMetFailsNoBuildAndABadValueDoes) {
  lake.append("kinds", "select 1 as id, 'text' as kind");
  lake.append("texts", "select 1 as id, 'one' as value");
  build("id",
        "select id, if(kind = 'number', value::int, 0) as n from kinds join texts using (id)");
  lake.overwrite("kinds", "select 1, 'number'");
  lake.overwrite("texts", "select 1, '1'");
  refresh();
  EXPECT_THAT(checkout.warnings(), Contains(HasSubstr("where old rows met new ones")));
  EXPECT_THAT(lake.rows("m"), ElementsAre("1, 1"));
  lake.overwrite("texts", "select 1, 'two'");
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Failure, "m.sql"));
}

TEST_F(Increments, VerifyRefusesATableThatHasOtherRowsAndADamagedOneIsAnError) {
  build("id", "select id, amount * 0.1e0 as x from sales");
  checkout.increments.verifies = true;
  sell("(5, 3, 1, 2)");
  EXPECT_EQ(refresh()["m"], "incremental");

  // As a fault would: other values under the same name and count.
  const ScanTask file = plan_scan(lake.storage, lake.state("m")).tasks.at(1);
  lake.append("other", "select 5 as id, 0.25e0 as x");
  lake.storage.remove(file.file.path);
  lake.storage.write(file.file.path, lake.storage.read(*files("other").begin()));
  sell("(6, 3, 1, 2)");
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Blocked, "1 row that a full build lacks"));

  checkout.increments.verifies = false;
  lake.storage.remove(file.file.path);
  drop_file("sales", 1);
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Failure, file.file.path));
}

TEST_F(Increments, MarkedRowsThatCancelOutLetAReaderBeSkipped) {
  lake.append("sales", "select i::int, 1, 1, 1 from range(10, 200) t(i)");
  build("id", "from sales join shops using (shop)");
  lake.update("m", {SetProperties{{{"write.target-file-size-bytes", "2000"}}}});
  checkout.files["ids"] = "select id from m";
  checkout.files["cities"] = "select id, city from m";
  run("main");
  lake.overwrite("shops", "from (values (1, 'oslo'), (2, 'riga'))");
  run("fix", {.depth = 0, .refresh = true});
  ASSERT_THAT(plan_scan(lake.storage, lake.state("m", "fix")).deletes, testing::SizeIs(1));
  const Modes modes = run("fix", {.refresh = true});
  EXPECT_EQ(modes.at("ids"), "skipped");
  EXPECT_EQ(modes.at("cities"), "full");
}

TEST_F(Increments, LostRowsThatShareAValueTakeNoOtherRowWithThem) {
  // The day tells the rows of the first set from all others, and not those of the second.
  sell("(10, 5, 1, 1), (10, 5, 1, 1), (10, 6, 1, 1), (10, 7, 1, 1)");
  sell("(10, 8, 1, 1), (10, 8, 1, 1), (10, 9, 1, 1), (10, 2, 1, 1)");
  checkout.files["m"] = "-- incremental: always\nfrom sales";
  run("main");
  for (int set = 0; set < 2; ++set) {
    drop_file("sales", 1);
    EXPECT_EQ(refresh()["m"], "incremental");
    EXPECT_EQ(lake.rows("m"), lake.rows("sales"));
  }
}

TEST_F(Increments, ManyNightsLeaveFewFiles) {
  build("id", "from sales");
  for (int id = 10; id < 30; ++id) {
    sell(std::format("({}, 3, 1, 2)", id));
    refresh();
    EXPECT_LE(files("m").size(), 8);
  }
  EXPECT_EQ(lake.rows("m"), lake.rows("sales"));
}

TEST_F(Increments, ADuplicateKeyIsAnErrorThatPublishesNothing) {
  EXPECT_THAT([&] { build("day", "from sales"); }, fails(Exit::Failure, "m.sql: duplicate key"));
  build("id", "from sales");
  const Strings before = lake.rows("m");
  sell("(3, 9, 9, 9)");
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Failure, "more than one row has id = 3"));
  drop_file("sales", 1);
  sell("(null, 1, 1, 1), (null, 2, 2, 2)");
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Failure, "id = null"));
  EXPECT_EQ(lake.rows("m"), before);
}

TEST_F(Increments, APromoteAfterACompactionAddsNoRemovedPathAgain) {
  build("id", "from sales");
  const auto removed = files("m");
  sell("(5, 3, 1, 2)");
  EXPECT_EQ(run("fix", {.refresh = true})["m"], "incremental");
  lake.compact("m");
  checkout.promote("fix");
  EXPECT_THAT(files("m"), Not(Contains(*removed.begin())));
  EXPECT_EQ(lake.rows("m"), lake.rows("sales"));
}

TEST_F(Increments, EveryAggregateOfTheEngineIsKnown) {
  DuckDbSession session(lake.engine, lake.storage);
  const auto functions = session.rows(
      "select distinct function_name, coalesce(macro_definition, '') from duckdb_functions() "
      "where function_type in ('aggregate', 'macro')");
  ASSERT_GT(functions.size(), 100);
  for (const Json& function : functions) {
    const std::string body = function[1];
    bool aggregates = body.empty();
    for (const std::string& call : split(body.contains("SELECT") ? "" : body, '(')) {
      const Strings words = split_list(underscored(call, "\" ,"), "\" ,");
      aggregates |=
          !words.empty() && body.contains(call + "(") && syntax::is_aggregate_name(words.back());
    }
    EXPECT_TRUE(!aggregates || syntax::is_aggregate_name(function[0].get<std::string>()))
        << function;
  }
}

// Models that read and give (id, day, shop, amount), in two versions each: N is 1 or 2.
constexpr auto kSteps = std::to_array<const char*>({
    "select id, day, shop, amount * N as amount from @",
    "select id, day, shop % N as shop, amount from @ where amount > 1",
    "select * from @ where amount >= N",
    "select id, day, shop, N as amount from @ semi join shops using (shop)",
    "select * from @ union all select id + 10000 * #, day, shop, N from online",
    "select min(id) as id, day, N as shop, sum(amount)::int as amount from @ group by day",
    "select min(id) as id, max(day) as day, shop, count(*)::int as amount from @ group by shop "
    "having count(*) > N",
    "select id, day, shop, (sum(amount) over (partition by shop order by id) + N)::int as amount "
    "from @",
    "select * from @ qualify row_number() over (partition by day order by amount, id) <= N",
    "select id, day, shop, amount from @ order by amount, id limit 3 + N",
});

TEST_F(Increments, RandomGraphsEditsAndInputChangesGiveTheRowsOfAForcedBuild) {
  std::mt19937 random(6);  // NOLINT(bugprone-random-generator-seed): so that a failure repeats
  const auto pick = [&](size_t count) { return random() % count; };
  int id = 10;
  const auto some_rows = [&] {
    id += 2;
    return std::format("({}, {}, {}, {}), ({}, {}, nullif({}, 0), 2)", id, pick(5), pick(4),
                       pick(5), id + 1, pick(5), pick(4));
  };
  std::map<std::string, int> seen;
  for (int graph = 0; graph < 6 && !HasFailure(); ++graph) {
    std::vector<std::pair<std::string, std::string>> templates;
    checkout.files.clear();
    const auto edit = [&](size_t model) {
      // A new literal each time, since main refuses SQL that it has replaced.
      checkout.files[templates[model].first] = replace_all(
          templates[model].second, "N", std::format("({} + 0 * {})", 1 + pick(2), ++id));
    };
    for (size_t model = 0; model < 5; ++model) {
      const std::string input = model == 0 || pick(4) == 0 ? "sales" : templates[pick(model)].first;
      const std::string sql = replace_all(replace_all(kSteps[pick(kSteps.size())], "@", input), "#",
                                          std::to_string(model + 1));
      templates.emplace_back(std::format("g{}_{}", graph, model),
                             pick(4) == 0 ? sql : incremental("id", sql));
      edit(model);
    }
    run("main");
    for (int round = 0; round < 6 && !HasFailure(); ++round) {
      SCOPED_TRACE(std::format("graph {}, round {}", graph, round));
      const size_t sales_files = files("sales").size();
      if (pick(3) != 0) sell(some_rows());
      if (pick(5) == 0) sell(some_rows(), "online");
      if (pick(3) == 0 && sales_files > 1) drop_file("sales", pick(sales_files));
      if (pick(6) == 0) lake.compact("sales");
      if (pick(2) == 0) edit(pick(5));
      Modes modes = run("fix", {.refresh = true});
      if (pick(3) == 0) lake.compact(templates[pick(5)].first);
      if (pick(4) == 0) sell(some_rows());
      if (!modes.empty()) checkout.promote("fix");
      refresh();
      for (const auto& [model, mode] : modes) ++seen[mode];
      expect_main_as_if_forced();
    }
  }
  EXPECT_THAT(seen, testing::AllOf(testing::SizeIs(3),
                                   testing::Each(testing::Pair(testing::_, testing::Gt(5)))));
}

}  // namespace
}  // namespace reble::test
