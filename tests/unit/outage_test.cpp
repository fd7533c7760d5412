#include <format>

#include "branching/lifecycle.h"
#include "branching/revert.h"
#include "ingest/load.h"
#include "maintenance/compact.h"
#include "maintenance/copy/copy.h"
#include "maintenance/expire.h"
#include "maintenance/orphans.h"
#include "migrations/standing.h"
#include "publish/journal.h"
#include "support_outages.h"
#include "support_shop.h"

namespace reble::test {
namespace {

constexpr int64_t kPastAnyLeaseMs = 600'000;

class Outage : public Shop, public testing::WithParamInterface<CatalogKind> {
 protected:
  Outage() {
    checkout.reach = [this] { return unreliable.warehouse(); };
    checkout.leases.wait_ms = 0;
  }

  // Every table's columns, rows and refs, and the open branches. Reading it proves them readable.
  Strings everything() {
    Strings lines;
    for (const TableName& name : lake.real_catalog.list_tables()) {
      if (name.name == kStateTable) continue;
      if (name.name == kHistoryTable) {
        History history(direct_, lake.engine, name.space);
        for (const auto& [version, row] :
             history.rows(lake.real_catalog.load_table(name), "default"))
          lines.push_back(version + row.status);
        continue;
      }
      for (const std::string& ref : lake.refs(name.name)) {
        const TableState state = lake.state(name.name, ref);
        std::string& rows = rows_read_[{state.snapshot_id.value_or(0), state.schema_id}];
        if (rows.empty()) rows = join(lake.rows(state), "; ");
        lines.push_back(std::format("{} at {}: ({}) {}", name.name, ref,
                                    join(lake.columns(name.name, ref)), rows));
      }
    }
    const State state = State::load(lake.real_catalog, "default");
    for (const auto& [name, record] : state.branches())
      lines.push_back(std::format("branch {}, journal {}", name, record.journal.is_open()));
    for (const LoggedPromote& promote : state.log())
      lines.push_back(std::format("promote of {}, reverted {} {}", promote.changeset,
                                  promote.is_reverting, promote.reverted_ms != 0));
    return lines;
  }

  // Fails each call in turn, in each way, and then repeats the command as its user would.
  void expect_to_survive(const std::function<void()>& command) {
    const SavedWarehouse start(lake);
    unreliable.recover();
    command();
    const std::vector<bool> calls = unreliable.calls();
    const Strings undisturbed = everything();
    ASSERT_GT(calls.size(), 2);
    for (const auto& [call, writes] : std::views::enumerate(calls)) {
      for (const Fault fault : writes ? std::vector{Fault::Before, Fault::After, Fault::Killed}
                                      : std::vector{Fault::Before}) {
        SCOPED_TRACE(
            std::format("fault {} at call {} of {}", static_cast<int>(fault), call, calls.size()));
        start.restore();
        unreliable.fail_at(static_cast<int>(call), fault);
        succeeds(command);
        unreliable.recover();
        everything();
        if (deletes_files) {
          ASSERT_THAT(missing_files(lake), IsEmpty());
        }
        lake.now_ms += kPastAnyLeaseMs;
        ASSERT_NO_THROW(command());
        rows_read_.clear();
        ASSERT_EQ(everything(), undisturbed);
      }
    }
  }

  // Applied twice, the swap would be undone.
  void run_with_a_swap_of_columns() {
    write_file(checkout.folder.path() / "migrations/0001_swap.sql",
               "-- upgrade\nALTER TABLE sales RENAME COLUMN id TO held; ALTER TABLE sales RENAME "
               "COLUMN amount TO id;"
               "ALTER TABLE sales RENAME COLUMN held TO amount;");
    checkout.files.erase("total");
    checkout.run("fix");
  }

  void promote_if_open() {
    if (checkout.workspace().load_state().find("fix") != nullptr) checkout.promote("fix");
  }

  void kill_promote_before_publishing(const std::string& table) {
    unreliable.before_commit = [&](const Changes& changes) {
      const auto moves_main = [](const Update& update) {
        return std::holds_alternative<SetRef>(update) && std::get<SetRef>(update).name == kMain;
      };
      const auto change = changes.find(table_name(table));
      if (change == changes.end() || std::ranges::none_of(change->second.updates, moves_main))
        return;
      unreliable.fail_at(0, Fault::Killed);
      throw Error("killed");
    };
    EXPECT_FALSE(succeeds([&] { checkout.promote("fix"); }));
    unreliable.before_commit = nullptr;
    unreliable.recover();
    lake.now_ms += kPastAnyLeaseMs;
  }

  // Kills a promote of the doubled prices once `priced` is published, and before `total` is.
  void kill_promote_halfway() {
    run_doubled_prices();
    kill_promote_before_publishing("total");
    ASSERT_THAT(lake.rows("priced"), ElementsAre("1, 20", "2, 40"));
    ASSERT_THAT(lake.rows("total"), ElementsAre("30"));
  }

  UnreliableWarehouse unreliable{lake, GetParam()};
  bool deletes_files = false;

 private:
  std::map<std::pair<int64_t, int>, std::string> rows_read_;
  Warehouse direct_ = lake.direct();
};

INSTANTIATE_TEST_SUITE_P(Catalogs, Outage,
                         testing::Values(CatalogKind::Exact, CatalogKind::OneAtATime,
                                         CatalogKind::SloppyServer));

TEST_P(Outage, RunOnABranch) {
  checkout.files["priced"] = "select id, amount * 2 as price, 'x' as note from sales";
  checkout.files["total"] = "select 1 as total";
  expect_to_survive([&] { checkout.run("fix"); });
}

TEST_P(Outage, RefreshOfMain) {
  sell(5);
  expect_to_survive([&] { checkout.run("main", {.refresh = true}); });
}

TEST_P(Outage, PromoteWithASchemaChangeAndANewModel) {
  checkout.files["priced"] = "select id, amount * 2 as price, 'x' as note from sales";
  checkout.files["ids"] = "select id from sales";
  checkout.run("fix");
  expect_to_survive([&] { promote_if_open(); });
}

TEST_P(Outage, PromoteAfterDrift) {
  checkout.files["total"] =
      "select sum(price)::int + 1 as total from priced, (select 1 from sales limit 1)";
  checkout.run("fix");
  sell(5);
  expect_to_survive([&] { promote_if_open(); });
}

TEST_P(Outage, PromoteWithAMigration) {
  run_with_a_swap_of_columns();
  expect_to_survive([&] { promote_if_open(); });
  EXPECT_THAT(lake.columns("sales"), ElementsAre("amount", "id"));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("10, 1", "20, 2"));
}

TEST_P(Outage, RevertWithAMigration) {
  run_with_a_swap_of_columns();
  const std::string id = checkout.promote("fix").id;
  expect_to_survive([&] { revert(checkout.workspace(), {id}); });
  EXPECT_THAT(lake.columns("sales"), ElementsAre("id", "amount"));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
}

TEST_P(Outage, Upkeep) {
  sell(5);
  run_doubled_prices();
  sell(6);
  deletes_files = true;
  expect_to_survive([&] {
    const Warehouse warehouse = unreliable.warehouse();
    Report report;
    Upkeep upkeep(warehouse, lake.engine, report, "default");
    compact_table(upkeep, table_name("sales"), {});
    expire_snapshots(upkeep, table_name("sales"), {.max_age_ms = 0});
    // Every file is younger than the test's clock.
    sweep_orphans(upkeep, table_name("sales"),
                  {.min_age_ms = -36'500 * kMillisPerDay, .deletes = true});
  });
  EXPECT_EQ(lake.history("sales").size(), 1U);
}

TEST_P(Outage, CopyInBatches) {
  lake.append("archive", "select 0 as id, 0 as amount");
  deletes_files = true;
  expect_to_survive([&] {
    const Warehouse warehouse = unreliable.warehouse();
    Report report;
    Json result;
    copy_table(
        {warehouse, warehouse, lake.engine, report},
        {.source = table_name("sales"), .destination = table_name("archive"), .batch_rows = 1},
        false, result);
  });
  EXPECT_THAT(lake.rows("archive"), ElementsAre("0, 0", "1, 10", "2, 20"));
}

TEST_P(Outage, Discard) {
  run_doubled_prices();
  expect_to_survive([&] { discard_branch(checkout.workspace(), "fix"); });
}

TEST_P(Outage, Gc) {
  checkout.files["ids"] = "select id from sales";
  checkout.run("fix");
  lake.advance_days(30);
  expect_to_survive([&] { collect_garbage(checkout.workspace(), 14, false); });
}

TEST_P(Outage, Load) {
  const TempFolder project;
  write_file(project.path() / "more.csv", "id,amount\n7,70\n");
  expect_to_survive([&] {
    Report report;
    load_files(unreliable.warehouse(), lake.engine,
               {.table = table_name("sales"),
                .files = {{project.path() / "more.csv", "more.csv"}},
                .root = project.path()},
               report);
  });
}

TEST_P(Outage, ARunThatLostItsLeaseLeavesTheNewerBuildAlone) {
  checkout.files["priced"] = "select id, amount * 2 as price from sales";
  Checkout other(lake, checkout.files);
  other.files["priced"] = "select id, amount * 3 as price from sales";
  checkout.on_event = [&](std::string_view event, const Json& /*fields*/) {
    if (event != "model.start") return;
    lake.now_ms += kPastAnyLeaseMs;
    other.run("fix");
  };
  EXPECT_THAT([&] { checkout.run("fix"); }, fails(Exit::Failure, "expired"));
  EXPECT_THAT(lake.rows("priced", "fix"), ElementsAre("1, 30", "2, 60"));
}

class Journalled : public Outage {};

INSTANTIATE_TEST_SUITE_P(Catalogs, Journalled,
                         testing::Values(CatalogKind::OneAtATime, CatalogKind::SloppyServer));

TEST_P(Journalled, AMachineWithoutTheModelsFinishesIt) {
  kill_promote_halfway();
  checkout.files.clear();
  const Promotion promotion = checkout.promote("fix");
  EXPECT_THAT(promotion.tables,
              ElementsAre(testing::Field(&Promotion::Entry::status, Promotion::Status::Resumed),
                          testing::Field(&Promotion::Entry::status, Promotion::Status::Promoted)));
  EXPECT_THAT(lake.rows("total"), ElementsAre("60"));
  EXPECT_THAT(lake.refs("sales"), ElementsAre("main"));
}

TEST_P(Journalled, ARemainingTableThatMovedIsRebuilt) {
  kill_promote_halfway();
  const int64_t foreign = lake.append("total", "select 7").snapshot_id.value_or(0);
  EXPECT_THAT([&] { checkout.promote("fix", true); }, fails(Exit::Blocked, "drift"));
  checkout.promote("fix");
  EXPECT_THAT(lake.rows("total"), ElementsAre("60"));
  EXPECT_THAT(lake.history("total"), Contains(foreign));
}

TEST_P(Journalled, AbortPutsMainBackAndSurvivesOutages) {
  kill_promote_halfway();
  lake.append("total", "select 7");
  expect_to_survive([&] { abort_promote(checkout.workspace(), checkout.branch("fix")); });
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20"));
  EXPECT_THAT(lake.rows("total"), ElementsAre("30", "7"));
  checkout.promote("fix");
  EXPECT_THAT(lake.rows("total"), ElementsAre("60"));
}

TEST_P(Journalled, AbortAfterASecondAttemptGoesBackToBeforeTheFirst) {
  kill_promote_halfway();
  sell(5);
  lake.append("total", "select 7");
  const SavedWarehouse start(lake);
  for (const char* next : {"priced", "total"}) {
    start.restore();
    kill_promote_before_publishing(next);
    abort_promote(checkout.workspace(), checkout.branch("fix"));
    EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 10", "2, 20")) << next;
  }
}

TEST_P(Journalled, AbortKeepsATableThatWasWrittenToSince) {
  kill_promote_halfway();
  lake.append("priced", "select 9, 90");
  const Promotion aborted = abort_promote(checkout.workspace(), checkout.branch("fix"));
  EXPECT_THAT(aborted.tables,
              ElementsAre(testing::Field(&Promotion::Entry::status, Promotion::Status::Kept)));
  EXPECT_THAT(lake.rows("priced"), ElementsAre("1, 20", "2, 40", "9, 90"));
}

TEST_P(Journalled, DiscardAndGcLeaveItAlone) {
  kill_promote_halfway();
  lake.advance_days(30);
  EXPECT_THAT([&] { discard_branch(checkout.workspace(), "fix"); },
              fails(Exit::Failure, "has begun and not finished"));
  EXPECT_THAT(collect_garbage(checkout.workspace(), 14, false).branches, IsEmpty());
  EXPECT_THAT(lake.refs("total"), Contains("fix"));
}

TEST_P(Journalled, APromoteThatSharesATableFinishesItFirst) {
  Checkout other(lake, checkout.files);
  other.reach = checkout.reach;
  other.files["total"] = "select sum(price)::int + 1 as total from priced";
  other.run("more");
  kill_promote_halfway();
  other.promote("more");
  EXPECT_THAT(other.warnings(), Contains(HasSubstr("finished the promote of fix")));
  EXPECT_THAT(lake.rows("total"), ElementsAre("61"));
  EXPECT_THAT(other.workspace().load_state().branches(), IsEmpty());
}

TEST_P(Journalled, AWriteBetweenTwoTablesDoesNotLeaveMainHalfDone) {
  run_doubled_prices();
  int64_t foreign = 0;
  unreliable.before_commit = [&](const Changes& changes) {
    if (foreign == 0 && changes.contains(table_name("total")))
      foreign = lake.append("total", "select 7").snapshot_id.value_or(0);
  };
  checkout.promote("fix");
  EXPECT_THAT(lake.rows("total"), ElementsAre("60"));
  EXPECT_THAT(lake.history("total"), Contains(foreign));
}

}  // namespace
}  // namespace reble::test
