#include "dbt/entry_reader.h"
#include "dbt/environment_values.h"
#include "dbt/selection.h"
#include "dbt/source_lines.h"
#include "support.h"

// The worker's entries are written out here, so none of this needs Python.
namespace reble::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class DbtSelectors : public testing::Test {
 protected:
  DbtSelectors() {
    add("source.shop.raw.orders", "models/sources.yml", {});
    add("seed.shop.rates", "seeds/rates.csv", {});
    add("model.shop.staged", "models/staging/staged.sql", {"source.shop.raw.orders"});
    add("model.shop.orders", "models/marts/orders.sql", {"model.shop.staged"}, {"daily"});
    add("model.shop.sums", "models/marts/sums.sql", {"model.shop.orders", "seed.shop.rates"});
  }

  void add(const std::string& id, const fs::path& file, const Strings& parents,
           const Strings& tags = {}) {
    const std::string name = split(id, '.').back();
    nodes.push_back({{"id", id},
                     {"name", name},
                     {"fqn", Strings{"shop", file.parent_path().filename(), name}},
                     {"file", file.string()},
                     {"tags", tags},
                     {"parents", parents},
                     {"config", {{"materialized", name == "sums" ? "table" : "view"}}}});
  }

  Strings pick(const std::string& selector) {
    Strings names;
    for (const std::string& id :
         DbtGraph(nodes, {{"model.shop.sums", "finance.totals"}}, ".").select({selector}, idle)) {
      if (type_of_node(id) != "source") names.push_back(split(id, '.').back());
    }
    std::ranges::sort(names);
    return names;
  }

  Json nodes = Json::array();
  Strings idle;
};

TEST_F(DbtSelectors, OperatorsReachAlongTheGraph) {
  EXPECT_THAT(pick("orders"), ElementsAre("orders"));
  EXPECT_THAT(pick("+orders"), ElementsAre("orders", "staged"));
  EXPECT_THAT(pick("staged+"), ElementsAre("orders", "staged", "sums"));
  EXPECT_THAT(pick("staged+1"), ElementsAre("orders", "staged"));
  EXPECT_THAT(pick("1+sums"), ElementsAre("orders", "rates", "sums"));
  EXPECT_THAT(pick("@orders"), ElementsAre("orders", "rates", "staged", "sums"));
}

TEST_F(DbtSelectors, EachMethodPicksItsNodes) {
  EXPECT_THAT(pick("tag:daily"), ElementsAre("orders"));
  EXPECT_THAT(pick("path:models/marts/"), ElementsAre("orders", "sums"));
  EXPECT_THAT(pick("./models/staging/staged.sql"), ElementsAre("staged"));
  EXPECT_THAT(pick("marts"), ElementsAre("orders", "sums"));
  EXPECT_THAT(pick("shop.marts.s*"), ElementsAre("sums"));
  EXPECT_THAT(pick("source:raw+1"), ElementsAre("staged"));
  EXPECT_THAT(pick("source:raw.orders+"), ElementsAre("orders", "staged", "sums"));
  EXPECT_THAT(pick("config.materialized:table"), ElementsAre("sums"));
  EXPECT_THAT(pick("finance.totals"), ElementsAre("sums"));
  EXPECT_THAT(idle, IsEmpty());
}

TEST_F(DbtSelectors, ASpaceAddsAndACommaNarrows) {
  EXPECT_THAT(pick("rates staged"), ElementsAre("rates", "staged"));
  EXPECT_THAT(pick("+sums,path:models/marts"), ElementsAre("orders", "sums"));
  EXPECT_THAT(pick("rates,staged tag:none"), IsEmpty());
  EXPECT_THAT(idle, ElementsAre("rates,staged", "tag:none"));
  EXPECT_THAT([&] { pick("state:modified+"); }, fails(Exit::Usage, "state:modified+"));
}

TEST(DbtLines, ACompiledLineIsFoundInItsTemplate) {
  const std::string text =
      "{{ config(x=1) }}\n\nselect id,\n  {{ many() }}\nfrom {{ ref('a') }}\nwhere bad";
  const std::string sql = "select id,\n  one,\n  two,\n  three\nfrom \"s\".\"a\"\nwhere bad";

  EXPECT_EQ(line_in_template(text, sql, 1, false), 3);
  EXPECT_EQ(line_in_template(text, sql, 4, false), 4);
  EXPECT_EQ(line_in_template(text, sql, 4, true), 0);
  EXPECT_EQ(line_in_template(text, sql, 5, false), 5);
  EXPECT_EQ(line_in_template(text, sql, 6, false), 6);
}

TEST(DbtEnvironment, ValuesAreHiddenAsWordsAndComeBack) {
  const Environment environment{{"SALT", "pepper"}, {"ON", "1"}};
  const Json entry = {{"sql", "select md5('pepper' || id), 1 from peppers"}};

  const Json hidden = without_values(entry, {"ON", "SALT"}, environment);

  EXPECT_EQ(hidden.at("sql"), "select md5('${env:SALT}' || id), 1 from peppers");
  EXPECT_EQ(with_values(hidden, {"ON", "SALT"}, environment), entry);
}

class DbtEntries : public testing::Test {
 protected:
  Model read(const std::string& sql, const Json& more = Json::object()) {
    Json entry = {{"kind", "table"},
                  {"sql", sql},
                  {"table", Strings{"marts", "orders"}},
                  {"file", "models/orders.sql"}};
    entry.update(more);
    return reader.read(entry);
  }

  static Json merging(const std::string& key) {
    return {
        {"kind", "merge"},
        {"step", {{"action", "replace"}, {"on_schema_change", "ignore"}, {"duckdb_match", key}}}};
  }

  TempFolder folder;
  Environment environment{{"SALT", "pepper"}};
  DbtEntryReader reader{shared_engine(), environment, folder.path() / "parsed"};
};

TEST_F(DbtEntries, SqlAndConfigAreEditsAndLayoutIsNot) {
  const auto is_same = [&](const Model& one, const Model& other) {
    return one.version.same_as(other.version);
  };
  const Model model = read("select id from raw.orders", merging("a"));
  Json with_first = merging("a");
  with_first["first_sql"] = "select id from raw.archive";

  EXPECT_TRUE(is_same(model, read("\n\nSELECT id -- why\nFROM raw.orders", merging("a"))));
  EXPECT_FALSE(is_same(model, read("select id + 1 from raw.orders", merging("a"))));
  EXPECT_FALSE(is_same(model, read("select id from raw.orders", merging("b"))));
  EXPECT_FALSE(is_same(model, read("select id from raw.orders", with_first)));
  EXPECT_EQ(read("select id from raw.orders", with_first).facts.tables.size(), 2);
}

TEST_F(DbtEntries, ARecordGivesTheModelBackAndHoldsNoValueOfTheEnvironment) {
  Json more = merging("a");
  more.update({{"environment", Strings{"SALT"}}, {"ingredients", {{"macros/m.sql", "digest"}}}});
  const Model model = read("select md5('pepper' || id) from raw.orders", more);

  const Model earlier = reader.read_record(model.sql_to_record()).value();

  EXPECT_THAT(model.sql_to_record() + model.text(), Not(HasSubstr("pepper")));
  EXPECT_EQ(earlier.version.fingerprint, model.version.fingerprint);
  EXPECT_EQ(earlier.version.ingredients, model.version.ingredients);
  EXPECT_EQ(earlier.query.sql, model.query.sql);
  EXPECT_FALSE(reader.read_record("select 1"));
}

TEST_F(DbtEntries, WhatIsWrongWithOneModelIsItsRefusal) {
  EXPECT_THAT(read("select from where").refusal.value().what(), HasSubstr("models/orders.sql:1"));
  EXPECT_THAT(read("select * from marts.orders").refusal.value().what(),
              HasSubstr("its own table"));
  EXPECT_FALSE(read("select * from marts.orders", merging("a")).refusal);
}

}  // namespace
}  // namespace reble::test
