#include "branching/lifecycle.h"
#include "support_shop.h"

namespace reble::test {
namespace {

using Running = Shop;

TEST_F(Running, ABranchLeavesMainAsItWas) {
  run_doubled_prices();
  EXPECT_THAT(lake.rows("total", "fix"), ElementsAre("60"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("30"));
}

TEST_F(Running, WithNothingToDoNothingIsCommitted) {
  run_doubled_prices();
  checkout.files["priced"] = "-- Doubled.\r\nSELECT id,\r\n  amount*2 AS price FROM Sales";
  lake.catalog.commit_calls = 0;
  EXPECT_THAT(checkout.run("fix"), IsEmpty());
  EXPECT_EQ(lake.catalog.commit_calls, 0);
  checkout.promote("fix");
  lake.catalog.commit_calls = 0;
  EXPECT_THAT(checkout.run("other"), IsEmpty());
  EXPECT_THAT(checkout.run("main", {.refresh = true}), IsEmpty());
  EXPECT_EQ(lake.catalog.commit_calls, 0);
}

TEST_F(Running, ANewKeyRebuildsAnIncrementalModelOnly) {
  const std::string query = checkout.files["priced"];
  checkout.files["priced"] = "-- kind: incremental\n-- key: id\n" + query;
  checkout.files["aside"] = "from sales";
  checkout.run("main");
  checkout.files["priced"] = "-- kind: incremental\n-- key: id, price\n" + query;
  EXPECT_THAT(checkout.run("fix"), ElementsAre("priced"));
  EXPECT_THAT(checkout.branch("fix").scope, ElementsAre(table_name("priced"), table_name("total")));
}

TEST_F(Running, UndoingAnEditBringsTheRowsBack) {
  const Checkout::Files original = checkout.files;
  run_doubled_prices();
  checkout.files = original;
  checkout.run("fix");
  EXPECT_THAT(lake.rows("total", "fix"), ElementsAre("30"));
}

TEST_F(Running, PinsStayWhereTheFirstRunPutThem) {
  run_doubled_prices();
  sell(5);
  checkout.files["priced"] = "select id, amount * 3 as price from sales";
  checkout.run("fix");
  EXPECT_THAT(lake.rows("total", "fix"), ElementsAre("90"));
  EXPECT_THAT(checkout.drifted("fix"), ElementsAre("sales"));
}

TEST_F(Running, APinOnAnOldSnapshotOutlivesAnotherEnginesExpiry) {
  lake.advance_days(90);
  checkout.settings.ttl_days = 7;
  run_doubled_prices();
  const TableState sales = lake.state("sales");
  const Ref& pin = sales.table->metadata.refs.at("reble_pin__fix__sales");
  EXPECT_TRUE(pin.is_tag);
  // Expiry counts a ref's age from its snapshot, not from when the ref was made.
  EXPECT_GT(pin.max_ref_age_ms.value_or(INT64_MAX), (90 + 7) * kMillisPerDay);
}

TEST_F(Running, EachBranchHasItsOwnColumnsUntilPromote) {
  lake.append("stock", "select 1 id, 4 boxes");
  checkout.files = {{"shelf", "from stock"}};
  checkout.run("main");
  Checkout other(lake, {{"shelf", "select *, 6 crates from stock"}});
  checkout.files["shelf"] = "select id, 5 bags from stock";
  checkout.run("a");
  other.run("b");

  EXPECT_THAT(lake.columns("shelf"), ElementsAre("id", "boxes"));
  EXPECT_THAT(lake.rows("shelf", "a"), ElementsAre("1, 5"));
  EXPECT_THAT(lake.rows("shelf", "b"), ElementsAre("1, 4, 6"));
  EXPECT_NE(lake.state("shelf", "a").schema().fields.back().id,
            lake.state("shelf", "b").schema().fields.back().id);

  discard_branch(checkout.workspace(), "a");
  EXPECT_THAT(lake.rows("shelf"), ElementsAre("1, 4"));
  lake.catalog.commit_calls = 0;
  other.promote("b");
  EXPECT_EQ(lake.catalog.commit_calls, 3);  // With the taking and the return of the lease.
  EXPECT_THAT(lake.rows("shelf"), ElementsAre("1, 4, 6"));
}

TEST_F(Running, ARefreshFollowsAnInputForwardsAndBack) {
  const int64_t first = lake.history("sales").front();
  sell(5);
  EXPECT_THAT(checkout.run("main", {.refresh = true}), ElementsAre("priced", "total"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("35"));
  lake.update("sales", {SetRef{kMain, {first}}});
  checkout.run("main", {.refresh = true});
  EXPECT_THAT(lake.rows("total"), ElementsAre("30"));
}

TEST_F(Running, ACompactionMakesNothingStale) {
  lake.compact("sales");
  lake.compact("priced");
  EXPECT_THAT(checkout.run("main", {.refresh = true}), IsEmpty());
}

TEST_F(Running, AFailedRunForMainPublishesNothingAndLeavesNoBranch) {
  checkout.files = {{"priced", "select id, 0 price from sales"}, {"total", "select n from priced"}};
  EXPECT_THAT(checkout.try_run("main").errors, ElementsAre(is_error(Exit::Failure, "total.sql:1")));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
  EXPECT_THAT(lake.refs("priced"), ElementsAre("main"));
  EXPECT_THAT(lake.refs("sales"), ElementsAre("main"));
}

TEST_F(Running, ATypeThatIcebergLacksIsRefusedBeforeItsTableIsMade) {
  checkout.files["waits"] = "select interval 1 day as delay";
  EXPECT_THAT([&] { checkout.run("fix"); }, fails(Exit::Failure, "delay"));
  EXPECT_EQ(lake.table("waits"), nullptr);
}

}  // namespace
}  // namespace reble::test
