#include "support_shortcuts.h"

namespace reble::test {
namespace {

class Skips : public Shortcuts {
 protected:
  Skips() {
    lake.append("raw", "from (values (1, 20, 'x'), (2, 8, 'y')) t(id, score, tag)");
    checkout.files = {{"riders", "select id, score > 10 as active, tag from raw"},
                      {"tags", "select id, tag from riders"},
                      {"top", "select max(tag) as tag from tags"}};
  }

  Modes edit_riders(const std::string& sql, const Selection& selection = {}) {
    checkout.files["riders"] = sql;
    return run("fix", selection);
  }

  const Modes only_riders{{"riders", "full"}, {"tags", "skipped"}, {"top", "skipped"}};
};

TEST_F(Skips, TheSameRowsStopThere) {
  checkout.files["tags"] = "select * from riders";
  run("main");
  const auto before = files("tags");
  EXPECT_EQ(edit_riders("select id, score >= 11 as active, tag from raw order by id desc"),
            only_riders);
  EXPECT_EQ(reasons["tags"], "riders has the same rows as before");
  checkout.promote("fix");
  EXPECT_EQ(files("tags"), before);
  EXPECT_THAT(refresh(), IsEmpty());
}

TEST_F(Skips, AModelThatReadsNoChangedColumnKeepsItsFiles) {
  run("main");
  const auto before = files("tags");
  EXPECT_EQ(edit_riders("select 1 as extra, id, score > 5 as active, tag from raw"), only_riders);
  EXPECT_EQ(reasons["tags"], "the columns that it reads of riders have not changed");
  EXPECT_EQ(files("tags", "fix"), before);
  EXPECT_EQ(run("fix", {.force = true})["tags"], "full");
}

TEST_F(Skips, AnInputThatWasLoadedAgainWithTheSameValuesRebuildsNothing) {
  checkout.files["riders"] = "select id, tag from raw";
  run("main");
  lake.overwrite("raw", "from (values (1, 0, 'x'), (2, 0, 'y'))");
  EXPECT_THAT(refresh(), testing::Each(testing::Pair(testing::_, "skipped")));
  EXPECT_THAT(refresh(), IsEmpty());
}

TEST_F(Skips, AChangedColumnCountsWhereverItIsRead) {
  checkout.files = {
      {"riders", checkout.files["riders"]},
      {"filtered", "select id from riders where active"},
      {"joined", "select id from riders join (select true as active) using (active)"},
      {"naturally", "select id from riders natural join (select true as active)"},
      {"grouped", "select count(*) as n from riders group by active"},
      {"qualified", "select id from riders qualify rank() over (order by active desc) = 1"},
      {"limited", "select id from riders order by active desc, id desc limit 1"},
      {"starred", "select * from riders"},
      {"whole_row", "select r::varchar as text from riders r"},
      {"by_position", "select #2 as second from riders"},
      {"renamed", "select b from riders t(a, b)"},
      {"by_pattern", "select columns('act.*') from riders"}};
  run("main");
  EXPECT_THAT(edit_riders("select id, score > 5 as active, tag from raw"),
              testing::Each(testing::Pair(testing::_, "full")));
  EXPECT_THAT(lake.rows("filtered", "fix"), ElementsAre("1", "2"));
}

TEST_F(Skips, AnAddedColumnThatChangesTheRowsRebuildsDescendants) {
  lake.append("laps",
              "from (values (1, 30, 1, 'oslo'), (2, 10, 2, 'oslo')) t(id, secs, lane, city)");
  checkout.files = {{"best", "select id, secs from laps order by 2 limit 1"},
                    {"winner", "select id from best"},
                    {"cities", "select distinct city from laps"},
                    {"places", "select city from laps group by all"},
                    {"city_count", "select count(*) as n from cities"},
                    {"place_names", "select city from places"}};
  run("main");
  checkout.files["best"] = "select id, lane, secs from laps order by 2 limit 1";
  checkout.files["cities"] = "select distinct city, lane from laps";
  checkout.files["places"] = "select city, lane from laps group by all";
  EXPECT_THAT(run("fix"), testing::Each(testing::Pair(testing::_, "full")));
  EXPECT_THAT(lake.rows("winner", "fix"), ElementsAre("1"));
  EXPECT_THAT(lake.rows("city_count", "fix"), ElementsAre("2"));
}

TEST_F(Skips, ValuesThatOnlyLookAlikeAreChanges) {
  for (const auto& [before, after] :
       std::vector<std::pair<std::string, std::string>>{{"0.0::double", "-0.0::double"},
                                                        {"[]::int[]", "[null]::int[]"},
                                                        {"map {1: 1, 2: 2}", "map {2: 2, 1: 1}"},
                                                        {"{a: null::int}", "null::struct(a int)"},
                                                        {"id", "3 - id"}}) {
    checkout.files["tags"] = "select id, tag::varchar as tag from riders";
    checkout.files["riders"] = std::format("select id, {} as tag from raw", before);
    run("main", {.force = true});
    checkout.files["riders"] = std::format("select id, {} as tag from raw", after);
    EXPECT_EQ(run("main")["tags"], "full") << after;
  }
}

TEST_F(Skips, AnotherOrderCountsForAModelThatMindsIt) {
  checkout.files["tags"] = "select tag from riders limit 1";
  run("main");
  EXPECT_EQ(edit_riders("select id, true as active, tag from raw order by id desc")["tags"],
            "full");
  EXPECT_THAT(lake.rows("top", "fix"), ElementsAre("y"));
}

TEST_F(Skips, AVolatileModelIsNeverSkipped) {
  checkout.files["tags"] = "select id, tag, random() as luck from riders";
  run("main");
  EXPECT_EQ(edit_riders("select id, false as active, tag from raw")["tags"], "full");
}

TEST_F(Skips, ADraftIsKeptToo) {
  run("main");
  edit_riders("select id, true as active, upper(tag) as tag from raw");
  const auto draft = files("tags", "fix");
  EXPECT_EQ(edit_riders("select id, false as active, upper(tag) as tag from raw"), only_riders);
  checkout.promote("fix");
  EXPECT_EQ(files("tags"), draft);
  EXPECT_THAT(lake.rows("tags"), ElementsAre("1, X", "2, Y"));
  EXPECT_THAT(lake.history("tags"), testing::SizeIs(3));
}

TEST_F(Skips, APromoteAfterACompactionKeepsTheCompactedFiles) {
  run("main");
  edit_riders("select id, true as active, tag from raw");
  lake.compact("tags");
  const auto compacted = files("tags");
  checkout.promote("fix");
  EXPECT_EQ(files("tags"), compacted);
  EXPECT_THAT(refresh(), IsEmpty());
}

}  // namespace
}  // namespace reble::test
