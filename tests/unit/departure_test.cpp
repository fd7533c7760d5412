#include "branching/revert.h"
#include "ingest/load.h"
#include "maintenance/kept_history.h"
#include "maintenance/retired_tables.h"
#include "publish/as_of.h"
#include "publish/departures.h"
#include "support_outages.h"
#include "support_shop.h"

namespace reble::test {
namespace {

// The branch "fix" renames priced to prices, and retires total.
class Leaving : public Shop {
 protected:
  void run_the_change() {
    checkout.files = {{"prices", "-- renamed_from: priced\nselect id, amount as price from sales"}};
    checkout.run("fix", {.models = {"prices", "total"}});
  }

  void expect_promoted() {
    EXPECT_EQ(lake.table("priced"), nullptr);
    EXPECT_THAT(lake.rows("prices"), ElementsAre("1, 10", "2, 20"));
    EXPECT_THAT(lake.refs("prices"), ElementsAre(kMain));
    EXPECT_TRUE(is_retired(lake.state("total")));
  }

  void expect_as_before() {
    EXPECT_EQ(lake.table("prices"), nullptr);
    EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
    EXPECT_THAT(lake.rows("total"), ElementsAre("30"));
  }

  std::vector<TableName> free_tables() {
    Report report;
    const Warehouse warehouse = lake.direct();
    Upkeep upkeep(warehouse, lake.engine, report, "default");
    return free_retired_tables(upkeep);
  }
};

class KilledLeaving : public Leaving, public testing::WithParamInterface<CatalogKind> {
 protected:
  KilledLeaving() {
    checkout.reach = [this] { return unreliable.warehouse(); };
    checkout.leases.wait_ms = 0;
  }

  // Kills the command after each of its writes in turn.
  void after_each_kill(const std::function<void()>& command, const std::function<void()>& check) {
    const SavedWarehouse start(lake);
    unreliable.recover();
    command();
    const std::vector<bool> calls = unreliable.calls();
    for (const auto& [call, writes] : std::views::enumerate(calls)) {
      if (!writes || HasFailure()) continue;
      SCOPED_TRACE(call);
      start.restore();
      unreliable.fail_at(static_cast<int>(call), Fault::Killed);
      succeeds(command);
      unreliable.recover();
      lake.now_ms += kMillisPerDay;
      check();
    }
  }

  bool is_open() { return checkout.workspace().load_state().find("fix") != nullptr; }

  UnreliableWarehouse unreliable{lake, GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Catalogs, KilledLeaving,
                         testing::Values(CatalogKind::Exact, CatalogKind::OneAtATime,
                                         CatalogKind::SloppyServer));

TEST_P(KilledLeaving, APromoteIsFinished) {
  run_the_change();
  after_each_kill([&] { checkout.promote("fix"); },
                  [&] {
                    if (is_open()) checkout.promote("fix");
                    expect_promoted();
                  });
}

TEST_P(KilledLeaving, APromoteIsAborted) {
  run_the_change();
  after_each_kill([&] { checkout.promote("fix"); },
                  [&] {
                    if (!is_open()) return;
                    abort_promote(checkout.workspace(), checkout.branch("fix"));
                    expect_as_before();
                  });
}

TEST_P(KilledLeaving, ARevertIsFinished) {
  run_the_change();
  const std::string id = checkout.promote("fix").id;
  after_each_kill([&] { revert(checkout.workspace(), {id}); },
                  [&] {
                    revert(checkout.workspace(), {id});
                    expect_as_before();
                  });
}

TEST_P(KilledLeaving, ARunOnMainIsRepeated) {
  checkout.files = {{"prices", "-- renamed_from: priced\nselect id, amount as price from sales"},
                    {"total", "select sum(price)::int as total from prices"}};
  after_each_kill([&] { checkout.run("main"); },
                  [&] {
                    checkout.run("main");
                    EXPECT_EQ(lake.table("priced"), nullptr);
                    EXPECT_THAT(lake.rows("prices"), ElementsAre("1, 10", "2, 20"));
                  });
}

TEST_F(Leaving, DriftIsBuiltInTheOldTable) {
  const Checkout::Files before = checkout.files;
  run_the_change();
  const Checkout::Files after = std::exchange(checkout.files, before);
  sell(5);
  checkout.run("main", {.refresh = true});
  checkout.files = after;
  const std::string id = checkout.promote("fix").id;
  EXPECT_THAT(lake.rows("prices"), ElementsAre("1, 10", "2, 20", "3, 5"));
  revert(checkout.workspace(), {id});
  EXPECT_THAT(lake.rows("total"), ElementsAre("35"));
}

TEST_F(Leaving, ACatalogThatCannotRenameIsRefusedBeforeAnyWrite) {
  struct Stubborn : ForwardingCatalog {
    using ForwardingCatalog::ForwardingCatalog;
    void check_rename(const TableName& /*name*/) override { throw Error("it does not rename"); }
  } catalog(lake.real_catalog);
  checkout.reach = [&] { return Warehouse{catalog, lake.storage, lake.clock}; };
  EXPECT_THAT([&] { run_the_change(); },
              fails(Exit::Blocked, "default.priced cannot be renamed to default.prices"));
  EXPECT_EQ(catalog.commit_calls, 0);
}

TEST_F(Leaving, GcFreesARetiredTableOnceRevertHasPassedIt) {
  run_the_change();
  checkout.promote("fix");
  for (size_t night = 0; night < kKeptPromotes; ++night) {
    lake.advance_days(1);
    EXPECT_THAT(free_tables(), IsEmpty());
    sell(1);
    checkout.run("main", {.refresh = true});
  }
  EXPECT_THAT(free_tables(), ElementsAre(table_name("total")));
  EXPECT_THAT(lake.folder.files(), Not(Contains(HasSubstr("/total/"))));
  checkout.files["total"] = "select 1 as total";
  EXPECT_THAT([&] { checkout.run("main"); }, fails(Exit::Blocked, "whose table was retired"));
}

TEST_F(Leaving, AnUpsertIsDoneAgainOnWhatAnotherWriterLeft) {
  const fs::path file = checkout.folder.path() / "fix.csv";
  write_file(file, "id,amount\n1,11\n3,33\n");
  bool has_raced = false;
  lake.catalog.on_commit = [&](const Changes& changes) {
    if (!std::exchange(has_raced, true)) lake.append("sales", "from (values (3, 30), (4, 40))");
    return lake.real_catalog.commit(changes);
  };
  Report report;
  load_files(lake.warehouse(), lake.engine,
             {.table = table_name("sales"),
              .files = {{file, "fix.csv"}},
              .mode = LoadMode::Upsert,
              .key = {"id"}},
             report);
  EXPECT_THAT(lake.rows("sales"), ElementsAre("1, 11", "2, 20", "3, 33", "4, 40"));
}

TEST(Moments, AreReadAsPeopleWriteThem) {
  const auto read = [](const std::string& text) {
    const auto ms = parse_moment(text, TestWarehouse::kStartMs);  // 2025-06-15 15:06:40
    return ms ? iso_time(*ms).substr(0, 23) : "";
  };
  for (const char* text :
       {"2025-03-05 07:00", " 2025/3/5  7:00:00 UTC", "2025-03-05T08:00:00+01:00", "2025-03-05 7am",
        "2025-03-05 01:30 -0530", "'2025-03-05T07:00Z'", "2025.03.05, 09:00 GMT+2"})
    EXPECT_EQ(read(text), "2025-03-05T07:00:00.000") << text;
  EXPECT_EQ(read("2025-03-05"), "2025-03-05T00:00:00.000");
  EXPECT_EQ(read("2025-03-05T12:00:01.2509+00:00"), "2025-03-05T12:00:01.250");
  EXPECT_EQ(read("Yesterday at 12:30 AM"), "2025-06-14T00:30:00.000");
  EXPECT_EQ(read("1.5 hours ago"), "2025-06-15T13:36:40.000");
  EXPECT_EQ(read("a week ago"), "2025-06-08T15:06:40.000");
  for (const char* text : {"", "05/03/2025", "2025-02-30", "2025-03-05 24:00", "2025-03-05 13pm",
                           "2025-03-05 07:00 CET", "2025-03-05-07", "2 months ago"})
    EXPECT_EQ(read(text), "") << text;
}

}  // namespace
}  // namespace reble::test
