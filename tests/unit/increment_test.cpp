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
      EXPECT_EQ(modes[name(shape)], shape.obstacle == nullptr ? "incremental" : "full")
          << shape.sql << reasons[name(shape)];
      EXPECT_THAT(reasons[name(shape)],
                  HasSubstr(shape.obstacle == nullptr ? "only" : shape.obstacle))
          << shape.sql;
    }
    expect_main_as_if_forced();
  };

  sell("(5, 20, 5, 4), (6, 20, 5, 3)");
  expect_modes();
  for (const Shape& shape : kShapes) {
    if (shape.obstacle != nullptr) continue;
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

TEST_F(Increments, AnEditARewriteAChangedDimensionAndForceAreBuiltInFull) {
  build("id", "select id, city from sales left join shops using (shop)");
  const auto expect_full = [&](const Selection& selection, const char* why) {
    EXPECT_EQ(run("main", selection)["m"], "full");
    EXPECT_THAT(checkout.warnings(), Contains(HasSubstr(why)));
  };
  lake.append("shops", "select 9, 'riga'");
  expect_full({.refresh = true}, "a join");
  lake.overwrite("sales", "select 1, 1, 9, 1");
  expect_full({.refresh = true}, "sales was rewritten");
  sell("(5, 3, 1, 2)");
  expect_full({.force = true}, "--force");
  checkout.files["m"] += " where id > 0";
  expect_full({}, "its SQL is edited");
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
