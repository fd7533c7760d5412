#include <ranges>

#include "branching/lifecycle.h"
#include "support_shop.h"

namespace reble::test {
namespace {

TEST(BranchName, KeepsLettersDigitsAndSingleUnderscores) {
  const std::map<std::string, std::string> names{{"team/new-prices", "team_new_prices"},
                                                 {"__A  b__", "A_b"},
                                                 {"größe", "gr_e"},
                                                 {"/-/", "unnamed"},
                                                 {std::string(300, 'x'), std::string(255, 'x')}};
  for (const auto& [changeset, name] : names) EXPECT_EQ(sanitise_branch_name(changeset, {}), name);
}

TEST(BranchName, AppliesTheConfiguredReplacementsFirst) {
  EXPECT_EQ(sanitise_branch_name("a+b/c", {.name_replacements = {{"+", "And"}}}), "aAndb_c");
}

class Branches : public Shop {
 protected:
  Garbage collect(bool dry_run = false) {
    return collect_garbage(checkout.workspace(), checkout.settings.ttl_days, dry_run);
  }

  Strings open_branches() {
    const State state = checkout.workspace().load_state();
    return state.branches() | std::views::keys | std::ranges::to<Strings>();
  }
};

TEST_F(Branches, ChangeSetsThatSanitiseAlikeGetABranchEach) {
  checkout.files["total"] = "select 1 total";
  checkout.run("x/y");
  checkout.files["total"] = "select 2 total";
  checkout.run("x-y");
  const std::string second = checkout.branch("x-y").name;
  EXPECT_THAT(second, testing::MatchesRegex("x_y__ada[0-9a-f]{6}"));
  EXPECT_THAT(lake.rows("total", "x_y"), ElementsAre("1"));
  EXPECT_THAT(lake.rows("total", second), ElementsAre("2"));
  checkout.user = "bo";
  EXPECT_EQ(checkout.branch("x-y").name, second);
}

TEST_F(Branches, ARefThatSomeoneElseMadeIsAvoided) {
  lake.update("total", {SetRef{"fix", {lake.history("total").front()}}});
  run_doubled_prices();
  EXPECT_THAT(lake.rows("total", "fix"), ElementsAre("30"));
  EXPECT_THAT(lake.rows("total", checkout.branch("fix").name), ElementsAre("60"));
}

TEST_F(Branches, LocalIsOneBranchForEachUser) {
  checkout.files["total"] = "select 1 total";
  checkout.run("local");
  EXPECT_EQ(checkout.branch("local").name, "local");
  checkout.user = "bo";
  EXPECT_THAT(checkout.branch("local").name, testing::StartsWith("local__bo"));
}

TEST_F(Branches, DiscardSparesABranchWithALongerName) {
  run_doubled_prices();
  create_branch(checkout.workspace(), "fix__more", kMain, {"more", "explicit"});
  checkout.run("more");
  EXPECT_EQ(discard_branch(checkout.workspace(), "fix"), 3);
  EXPECT_THAT(lake.refs("total"), ElementsAre("fix__more", "main"));
  EXPECT_THAT(lake.refs("sales"), ElementsAre("main", "reble_pin__fix__more__sales"));
}

TEST_F(Branches, MainCannotBeDiscarded) {
  EXPECT_THAT([&] { discard_branch(checkout.workspace(), kMain); }, fails(Exit::Usage, "main"));
}

TEST_F(Branches, GcEndsOnlyThosePastTheirTime) {
  run_doubled_prices();
  lake.advance_days(13);
  checkout.run("young");
  EXPECT_THAT(collect().branches, IsEmpty());
  lake.advance_days(2);
  EXPECT_EQ(collect(true).branches.size(), 1U);
  EXPECT_THAT(open_branches(), ElementsAre("fix", "young"));
  collect();
  EXPECT_THAT(open_branches(), ElementsAre("young"));
  EXPECT_THAT(lake.refs("sales"), ElementsAre("main", "reble_pin__young__sales"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("30"));
}

TEST_F(Branches, GcDropsANewModelsTableOnceNoBranchNeedsIt) {
  checkout.files["draft"] = "from sales";
  checkout.run("old");
  lake.advance_days(10);
  checkout.run("young");
  lake.advance_days(10);
  collect();
  EXPECT_THAT(lake.rows("draft", "young"), ElementsAre("1, 10", "2, 20"));
  lake.advance_days(10);
  collect();
  EXPECT_EQ(lake.table("draft"), nullptr);
  EXPECT_THAT(lake.folder.files(), Not(Contains(HasSubstr("/draft"))));
}

TEST_F(Branches, GcOnlyReportsWhatItDidNotMake) {
  lake.update("sales", {SetRef{"reble_pin__theirs__sales", {lake.history("sales").front(), true}}});
  lake.create_empty("reserved", "select 1 id");
  lake.advance_days(100);
  EXPECT_EQ(collect().foreign_pins.size(), 1U);
  EXPECT_THAT(lake.refs("sales"), Contains("reble_pin__theirs__sales"));
  EXPECT_NE(lake.table("reserved"), nullptr);
}

TEST_F(Branches, TheStateTableStopsGrowing) {
  const auto churn = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const std::string name = std::format("b{}", i);
      create_branch(checkout.workspace(), name, kMain, {name, "explicit"});
      discard_branch(checkout.workspace(), name);
    }
    const TablePtr state = lake.table(kStateTable);
    return std::array{lake.folder.files().size(), state->metadata.snapshots.size(),
                      state->metadata.snapshot_log.size(), state->metadata.metadata_log.size(),
                      state->metadata.properties.size()};
  };
  const auto settled = churn(30);
  EXPECT_EQ(churn(5), settled);
}

TEST_F(Branches, TheStateIsWrittenPerCommandAndNotPerModel) {
  for (int i = 0; i < 6; ++i) checkout.files[std::format("copy{}", i)] = "from sales";
  checkout.settings.parallel_models = 3;
  const int64_t before = lake.table(kStateTable)->metadata.last_sequence_number;
  EXPECT_EQ(checkout.run("fix").size(), 6U);
  // The record, between the taking and the return of the lease.
  EXPECT_EQ(lake.table(kStateTable)->metadata.last_sequence_number, before + 3);
}

TEST_F(Branches, StateFromALaterVersionIsRefused) {
  lake.update(kStateTable, {SetProperties{{{"reble.state.version", "99"}}}});
  EXPECT_THAT([&] { run_doubled_prices(); }, fails(Exit::Failure, "state format 99"));
}

}  // namespace
}  // namespace reble::test
