#include "support_checkout.h"

namespace reble::test {
namespace {

class Lineage : public testing::Test {
 protected:
  const Model& define(const std::string& sql) {
    checkout.files["result"] = sql;
    return *checkout.project().find(table_name("result"));
  }

  Strings inputs(const std::string& sql) {
    std::set<std::string> tables;
    for (const Input& input : define(sql).inputs) tables.insert(input.table.text());
    return {tables.begin(), tables.end()};
  }

  Strings rows(const std::string& sql) {
    define(sql);
    checkout.run("work");
    return lake.rows("result", "work");
  }

  Strings pinned() {
    Strings tables;
    for (const auto& [table, anchor] : checkout.branch("work").anchors) {
      if (lake.state(table.text()).table->metadata.head(anchor.tag)) tables.push_back(table.text());
    }
    return tables;
  }

  TestWarehouse lake;
  Checkout checkout{lake};
};

TEST_F(Lineage, ACteDoesNotHideAQualifiedTableOfItsName) {
  lake.append("north.crates", "select 1 id");
  lake.append("south.crates", "select 2 id");
  checkout.files["crates"] = "select 50 id";
  const std::string sql =
      "with crates as (from north.crates), rest as (from south.crates) "
      "from crates union all from rest";
  EXPECT_THAT(define(sql).parents, IsEmpty());
  EXPECT_THAT(rows(sql), ElementsAre("1", "2"));
  EXPECT_THAT(pinned(), ElementsAre("north.crates", "south.crates"));
}

TEST_F(Lineage, ACteHidesATableOnlyWhereItIsInScope) {
  lake.append("walks", "from (values (1, 4), (2, 0)) t(id, miles)");
  const std::map<std::string, Strings> expected{
      {"with walks as (from walks where miles > 0) select count(*) n from walks", {"1"}},
      {"with early as (select id from walks), walks as (select 9 id) from early", {"1", "2"}},
      {"from (with walks as (select 9 id) from walks) union all select id from walks",
       {"1", "2", "9"}}};
  for (const auto& [sql, result] : expected) {
    EXPECT_THAT(inputs(sql), ElementsAre("default.walks")) << sql;
    EXPECT_EQ(rows(sql), result) << sql;
  }
}

TEST_F(Lineage, ACteIsFoundInAnyLetterCase) {
  lake.append("raw_tolls", "select 6 toll");
  checkout.files["tolls"] = "select 600 toll";
  const std::string sql = R"(with Tolls as (from raw_tolls) select toll from "TOLLS")";
  EXPECT_THAT(inputs(sql), ElementsAre("default.raw_tolls"));
  EXPECT_THAT(rows(sql), ElementsAre("6"));
}

TEST_F(Lineage, ARecursiveCteNamedAfterItsModelIsNoCycle) {
  const std::string sql =
      "with recursive result(n) as (select 1 union all select n + 1 from result where n < 3) "
      "from result";
  EXPECT_THAT(inputs(sql), IsEmpty());
  EXPECT_THAT(rows(sql), ElementsAre("1", "2", "3"));
}

TEST_F(Lineage, EverySpellingOfATableRunsAndPinsIt) {
  lake.append("sales", "select 1 id, 'tea' item");
  const std::map<std::string, std::string> expected{
      {"select s.id from sales s", "1"},
      {"select sales.item from sales", "tea"},
      {"select id from SALES", "1"},
      {R"(select item from "default".sales)", "tea"},
      {"select id from sales tablesample reservoir(5 rows)", "1"},
      {"pivot sales on item using sum(id)", "1"}};
  for (const auto& [sql, row] : expected) {
    EXPECT_THAT(inputs(sql), ElementsAre("default.sales")) << sql;
    EXPECT_THAT(rows(sql), ElementsAre(row)) << sql;
  }
  EXPECT_THAT(pinned(), ElementsAre("default.sales"));
}

TEST_F(Lineage, FindsTablesInSubqueriesAnywhere) {
  EXPECT_THAT(inputs("select (select max(n) from a) from b join c on b.n in (from d) "
                     "where exists (from e) order by (from f) limit (from g)"),
              ElementsAre("default.a", "default.b", "default.c", "default.d", "default.e",
                          "default.f", "default.g"));
}

TEST_F(Lineage, ParentsComeBeforeChildrenWhateverTheSpelling) {
  checkout.files = {{"a", "from B join \"C\" using (n)"}, {"b", "from c"}, {"c", "select 1 n"}};
  EXPECT_THAT(names_of(checkout.project().models()), ElementsAre("c", "b", "a"));
}

TEST_F(Lineage, ModelsThatDifferOnlyInCaseAreRefused) {
  checkout.files = {{"Tolls", "select 1"}, {"tolls", "select 2"}};
  EXPECT_THAT([&] { checkout.project(); }, fails(Exit::BadModel, "Tolls.sql:1 and tolls.sql:1"));
}

TEST_F(Lineage, ACycleIsPrintedAsAPathWithItsLine) {
  checkout.files = {{"a", "select 1\nfrom b"}, {"b", "from c"}, {"c", "from a"}, {"d", "from a"}};
  EXPECT_THAT([&] { checkout.project(); },
              fails(Exit::BadModel, "a.sql:2: the models form a cycle: a -> b -> c -> a"));
}

TEST_F(Lineage, AMissingInputNamesItsLine) {
  EXPECT_THAT([&] { rows("select 1\n\nfrom nowhere"); }, fails(Exit::Failure, "result.sql:3"));
}

TEST_F(Lineage, AMisspeltColumnNamesItsLine) {
  lake.append("sales", "select 1 id");
  EXPECT_THAT([&] { rows("select id,\n  prize\nfrom sales"); },
              fails(Exit::Failure, "result.sql:2"));
}

}  // namespace
}  // namespace reble::test
