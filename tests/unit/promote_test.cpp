#include "support_shop.h"

namespace reble::test {
namespace {

using Promoting = Shop;

TEST_F(Promoting, PublishesWhatWasBuiltWithoutItsDrafts) {
  std::vector<int64_t> history = lake.history("total");
  checkout.files["priced"] = "select id, 0 as price from sales";
  checkout.run("fix");
  run_doubled_prices();
  history.insert(history.begin(), lake.state("total", "fix").snapshot()->id);
  checkout.promote("fix");
  EXPECT_EQ(lake.history("total"), history);
  EXPECT_THAT(lake.rows("total"), ElementsAre("60"));
  EXPECT_THAT(lake.refs("total"), ElementsAre("main"));
  EXPECT_THAT(lake.refs("sales"), ElementsAre("main"));
}

TEST_F(Promoting, AnEditThatWasNotRunBlocksIt) {
  run_doubled_prices();
  checkout.files["total"] = "select 0 as total from priced";
  EXPECT_THAT([&] { checkout.promote("fix"); }, fails(Exit::Blocked, "total (edited)"));
}

TEST_F(Promoting, DriftIsRebuiltAndDiffedUnlessOnlyAFastForwardIsAllowed) {
  run_doubled_prices();
  sell(5);
  EXPECT_THAT([&] { checkout.promote("fix", true); }, fails(Exit::Blocked, "drift: default.sales"));
  const Promotion promotion = checkout.promote("fix");
  EXPECT_THAT(lake.rows("total"), ElementsAre("70"));
  ASSERT_EQ(promotion.diffs.size(), 2U);
  EXPECT_EQ(promotion.diffs[1].added_rows.dump(), R"([{"total":70}])");
}

TEST_F(Promoting, TheFirstRowsOfAnEmptyInputAreDrift) {
  lake.create_empty("refunds", "select 1 id");
  checkout.files["refunded"] = "select count(*) n from refunds";
  checkout.run("fix");
  lake.append("refunds", "select 1");
  EXPECT_THAT(checkout.drifted("fix"), ElementsAre("refunds"));
  checkout.promote("fix");
  EXPECT_THAT(lake.rows("refunded"), ElementsAre("1"));
}

TEST_F(Promoting, ARowThatReachesMainJustBeforeTheCommitSurvives) {
  run_doubled_prices();
  bool raced = false;
  lake.catalog.on_commit = [&](const Changes& changes) {
    if (changes.contains(table_name("total")) && !std::exchange(raced, true))
      lake.append("total", "select 99");
    return lake.real_catalog.commit(changes);
  };
  EXPECT_THAT([&] { checkout.promote("fix"); }, fails(Exit::Blocked, "drift: default.total"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("30", "99"));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
  EXPECT_THAT(checkout.drifted("fix"), ElementsAre("total"));
}

TEST_F(Promoting, AnInputThatNeverRestsCostsOneRebuild) {
  run_doubled_prices();
  Strings started;
  checkout.on_event = [&](std::string_view event, const Json& fields) {
    if (event == "model.start") started.push_back(fields.at("model"));
  };
  lake.catalog.before_each_call = [&] { sell(1); };
  checkout.promote("fix");
  lake.catalog.before_each_call = nullptr;
  EXPECT_THAT(started, ElementsAre("priced", "total"));
  // Both tables come from one state of the input, and what arrived since is merely stale.
  const auto late_sales = std::ssize(lake.rows("priced")) - 2;
  EXPECT_GT(late_sales, 0);
  EXPECT_THAT(lake.rows("total"), ElementsAre(std::to_string(60 + (2 * late_sales))));
  EXPECT_THAT(checkout.run("main", {.refresh = true}), ElementsAre("priced", "total"));
}

TEST_F(Promoting, ACompactedInputIsNoDrift) {
  run_doubled_prices();
  const TableState compacted = lake.compact("sales");
  EXPECT_THAT(checkout.drifted("fix"), IsEmpty());
  checkout.promote("fix", true);
  EXPECT_EQ(lake.state("sales").snapshot_id, compacted.snapshot_id);
  EXPECT_THAT(checkout.run("main", {.refresh = true}), IsEmpty());
}

TEST_F(Promoting, ACompactedBaseIsNoDriftAndStaysInMainsHistory) {
  run_doubled_prices();
  const TableState compacted = lake.compact("priced");
  EXPECT_THAT(checkout.drifted("fix"), IsEmpty());
  checkout.promote("fix", true);
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 20", "2, 40"));
  EXPECT_THAT(lake.history("priced"), Contains(compacted.snapshot()->id));
  EXPECT_THAT(checkout.run("main", {.refresh = true}), IsEmpty());
}

TEST_F(Promoting, ACompactionJustBeforeTheCommitIsKeptToo) {
  run_doubled_prices();
  int64_t compaction = 0;
  lake.catalog.on_commit = [&](const Changes& changes) {
    if (compaction == 0) compaction = lake.compact("priced").snapshot()->id;
    return lake.real_catalog.commit(changes);
  };
  checkout.promote("fix", true);
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 20", "2, 40"));
  EXPECT_THAT(lake.history("priced"), Contains(compaction));
}

TEST_F(Promoting, ACheckoutThatIsBehindCannotUndoPromotedSql) {
  Checkout ahead(lake, checkout.files);
  ahead.files["total"] = "select max(price) as total from priced";
  ahead.run("main");
  run_doubled_prices();
  EXPECT_THAT([&] { checkout.promote("fix"); }, fails(Exit::Blocked, "SQL for total"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("20"));
}

}  // namespace
}  // namespace reble::test
