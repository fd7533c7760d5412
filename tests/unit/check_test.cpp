#include "branching/checks.h"
#include "project/selector.h"
#include "project/sql_files/header.h"
#include "support_shop.h"

namespace reble::test {
namespace {

Strings check_names(const std::string& header) {
  Strings names;
  for (const Check& check : parse_header(header + "\nselect 1", "m.sql").checks)
    names.push_back(check.name + (check.is_warning ? "?" : ""));
  return names;
}

TEST(CheckHeaders, EverySpellingOfAnEntryCounts) {
  EXPECT_THAT(check_names("-- not_null: a, b\n--NOT NULL : [c; 'd']\n-- Not-Null (warn): \"e, f\""),
              ElementsAre("not_null(a)", "not_null(b)", "not_null(c)", "not_null(d)",
                          "not_null(\"e, f\")?"));
  EXPECT_THAT(check_names("-- unique: (a, b)\n-- warn unique: c\n-- unique: d (warning)\n-- check: "
                          "a in (1, 2);\n-- note: check this"),
              ElementsAre("unique(a, b)", "unique(c)?", "unique(d)?", "check(a in (1, 2))"));
  EXPECT_THAT(check_names("-- checks: a\n-- Warn: Unique: b\n-- warning: slow: very"),
              ElementsAre("check(a)", "unique(b)?"));
  EXPECT_THAT(
      check_names(
          "-- references: a -> t.x\n-- references: a, b -> raw.t(x, y)\n-- references: a->t"),
      ElementsAre("references(a -> t(x))", "references(a, b -> raw.t(x, y))",
                  "references(a -> t(a))"));
}

TEST(CheckHeaders, AnUnreadableOneNamesItsLine) {
  for (const std::string entry : {"not_null:", "unique: ,", "check:", "references: a",
                                  "references: a, b -> t.x", "references: -> t"})
    EXPECT_THAT([&] { check_names("\n-- " + entry); },
                fails(Exit::BadModel, "m.sql:2: cannot read the check"))
        << entry;
}

class Checks : public Shop {
 protected:
  // "status failing_rows" for each of the header's checks on these rows.
  Strings outcomes(const std::string& header, const std::string& sql) {
    checkout.files["m"] = header + "\n" + sql;
    Strings found;
    for (const CheckResult& result : checkout.try_run("fix").checks)
      found.push_back(std::format("{} {}", result.status(), result.failing_rows));
    return found;
  }
};

TEST_F(Checks, CountBadRowsAndLetNullPassAsSqlDoes) {
  EXPECT_THAT(outcomes("-- not_null: a, s.x\n-- unique: a\n-- unique: a, b\n-- check: a < 2 -- "
                       "small\n-- warn check: b > 5\n"
                       "-- references: a -> sales.id\n-- references: a, b -> sales(id, amount)\n-- "
                       "references: b -> m(a)",
                       "select *, {x: 1} as s from (values (1, 10), (1, 2), (3, null), (null, 1), "
                       "(null, 1)) t(a, b)"),
              ElementsAre("failed 2", "passed 0", "failed 2", "passed 0", "failed 1", "warning 3",
                          "failed 1", "failed 1", "failed 2"));
}

TEST_F(Checks, OneThatCannotRunBlocksAndSparesTheOthers) {
  EXPECT_THAT(outcomes("-- not_null: nonesuch, a\n-- check: a >\n-- references: a -> sales.a\n-- "
                       "references: a -> gone.id",
                       "select 1 as a"),
              ElementsAre("error 0", "passed 0", "error 0", "error 0", "error 0"));
  EXPECT_THAT([&] { checkout.promote("fix"); },
              fails(Exit::Blocked, "m.sql:1: not_null(nonesuch) cannot be run"));
}

TEST_F(Checks, ARowThatOthersReferToCannotBeRemoved) {
  checkout.files["refunds"] = "-- references: id -> priced\nselect 2 as id";
  checkout.run("main");
  checkout.files["priced"] += " where id <> 2";
  checkout.run("fix");
  EXPECT_THAT([&] { checkout.promote("fix"); },
              fails(Exit::Blocked, "refunds.sql:1: references(id -> priced(id)) fails for 1 row"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("30"));
}

TEST_F(Checks, RowsWrittenAfterThemAreNotPublished) {
  checkout.files["priced"] = "-- not_null: id\nselect id, amount * 2 as price from sales";
  checkout.run("fix");
  const TableState checked = lake.state("priced", "fix");
  int commits = 0;
  lake.catalog.on_commit = [&](const Changes& changes) {
    if (changes.contains(table_name("priced")) && ++commits == 1) {
      const int64_t rival = lake.append("priced", "select null::int, 0").snapshot()->id;
      lake.update("priced", {SetRef{kMain, {.snapshot_id = *checked.snapshot()->parent_id}},
                             SetRef{"fix", {.snapshot_id = rival}}});
    }
    return lake.real_catalog.commit(changes);
  };
  EXPECT_THAT([&] { checkout.promote("fix"); },
              fails(Exit::Blocked, "was written on the branch during the promote"));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
}

TEST_F(Checks, SelectorsFindModelsByNamePatternFolderAndDescent) {
  checkout.files = {{"staging/stg_a", "from sales"},
                    {"staging/deep/stg_b", "from stg_a"},
                    {"marts/x", "from stg_b"},
                    {"marts/c++", "from sales"}};
  const Project& project = checkout.project();
  const std::map<std::string, std::set<std::string>> expected{{"X", {"x"}},
                                                              {"c++", {"c++"}},
                                                              {"+stg_b", {"stg_a", "stg_b"}},
                                                              {"stg_b+", {"stg_b", "x"}},
                                                              {"+stg_b+", {"stg_a", "stg_b", "x"}},
                                                              {"STG_*", {"stg_a", "stg_b"}},
                                                              {"staging", {"stg_a", "stg_b"}},
                                                              {"./staging/deep/", {"stg_b"}},
                                                              {"marts\\x.sql", {"x"}},
                                                              {"deep+", {"stg_b", "x"}}};
  for (const auto& [selector, names] : expected) {
    std::set<std::string> found;
    for (const Model* model : select_models(project, {selector}).models) found.insert(model->name);
    EXPECT_EQ(found, names) << selector;
  }
  EXPECT_THAT(select_models(project, {"stg_*"}).by_name, IsEmpty());
  EXPECT_THAT([&] { select_models(project, {"int_*"}); },
              fails(Exit::Failure, "no model matches int_*"));
  EXPECT_THAT([&] { select_models(project, {"+"}); }, fails(Exit::Failure, "no model called +"));
}

}  // namespace
}  // namespace reble::test
