#include "branching/revert.h"
#include "engine/duckdb_session.h"
#include "engine/query_result.h"
#include "project/sql_files/header.h"
#include "support_outages.h"
#include "support_shortcuts.h"

namespace reble::test {
namespace {

// The test warehouse's clock starts on 2025-06-15.
class Memory : public Shortcuts {
 protected:
  // Over the model's table, which is called t.
  Strings select(const std::string& columns, const std::string& ref = kMain) {
    DuckDbSession session(lake.engine, lake.storage);
    session.bind({"t"}, plan_scan(lake.storage, lake.state("m", ref)));
    Strings rows;
    for (const Json& row :
         session.rows(std::format("select concat_ws(' ', {}) from t order by all", columns)))
      rows.push_back(row[0]);
    return rows;
  }

  void source(const std::string& values) {
    lake.overwrite("src", std::format("select * from (values {}) as t(id, name)", values));
  }

  void night(const std::string& values) {
    lake.advance_days(1);
    source(values);
    refresh();
  }

  std::string& model = checkout.files["m"];
};

constexpr const char* kSpans = "id, name, day(valid_from), day(valid_to)";

TEST_F(Memory, AHistoryClosesChangedAndMissingRowsAndReopensThem) {
  model = "-- kind: history\n-- key: id\nfrom src";
  night("(1, 'a'), (2, 'b'), (null, 'n')");
  night("(1, 'A'), (3, 'c'), (null, 'n')");
  night("(1, 'A'), (2, 'b'), (3, null), (null, 'n')");
  EXPECT_THAT(select(kSpans), ElementsAre("1 A 17", "1 a 16 17", "2 b 16 17", "2 b 18", "3 18",
                                          "3 c 17 18", "n 16"));
  EXPECT_EQ(reasons["m"],
            "src has changed; only the changed rows were taken in; 2 rows added; 1 row closed");
}

TEST_F(Memory, AHistoryComparesOnlyTheTrackedColumns) {
  model = "-- kind: history\n-- key: id\n-- track: size\nselect *, len(name) as size from src";
  night("(1, 'a'), (2, 'b')");
  night("(1, 'x'), (2, 'yy')");
  EXPECT_THAT(select(kSpans), ElementsAre("1 a 16", "2 b 16 17", "2 yy 17"));
}

TEST_F(Memory, AHistoryByUpdatedAtNeverOverlaps) {
  model =
      "-- kind: history\n-- key: id\n-- updated_at: seen\n"
      "select *, make_date(2025, 6, len(name)) as seen from src";
  night("(1, 'a'), (2, 'b')");
  night("(1, 'aaa')");
  night("(1, 'xx'), (2, 'b')");
  EXPECT_THAT(select(kSpans), ElementsAre("1 a 1 3", "1 aaa 3", "2 b 1 17", "2 b 18"));
}

TEST_F(Memory, AHistoryFromItsInputsChangesIsTheSameAsFromAllRows) {
  model = "-- kind: history\n-- key: id\nfrom src";
  lake.append("src", "select 1 as id, 'a' as name");
  lake.append("src", "values (2, 'b'), (3, 'c'), (4, 'd')");
  refresh();
  lake.advance_days(1);
  drop_file("src", 1);
  lake.append("src", "values (2, 'b'), (3, 'C'), (5, 'e')");
  refresh();
  EXPECT_THAT(reasons["m"], HasSubstr("only the changed rows were taken in"));
  EXPECT_THAT(select(kSpans),
              ElementsAre("1 a 15", "2 b 15", "3 C 16", "3 c 15 16", "4 d 15 16", "5 e 16"));

  lake.append("src", "values (1, 'a')");
  EXPECT_THAT([&] { refresh(); }, fails(Exit::Failure, "more than one row has id = 1"));
}

TEST_F(Memory, AHistoryFindsTheFewRowsThatDifferInARewrittenSource) {
  const auto numbers = [&](int from, int changed) {
    lake.advance_days(1);
    lake.overwrite(
        "raw.src",
        std::format(
            "select range as id, if(range = {}, 'x', md5(range::text)) as name from range({}, {})",
            changed, from, from + 80'000));
    refresh();
  };
  model = "-- kind: history\n-- key: id\nselect id, name[:1] as name from raw.src";
  numbers(0, -1);
  numbers(1, 2);
  EXPECT_EQ(
      reasons["m"],
      "raw.src has changed; only the changed rows were taken in; 2 rows added; 2 rows closed");
  EXPECT_THAT(select(kSpans),
              testing::IsSupersetOf({"0 c 16 17", "2 c 16 17", "2 x 17", "80000 1 17"}));
}

TEST_F(Memory, AKeyThatRepeatsIsRefusedWhereverItHides) {
  for (const char* kind : {"history", "merge"}) {
    checkout.files = {{kind, std::format("-- kind: {}\n-- key: id\nfrom src", kind)}};
    EXPECT_THAT([&] { night("(1, 'a'), (1, 'b')"); }, fails(Exit::Failure, "duplicate key"));
    night("(1, 'a')");
    const Strings before = lake.rows(kind);
    for (const char* rows :
         {"(1, 'a'), (1, 'a')", "(1, 'a'), (1, 'b')", "(1, 'a'), (2, 'b'), (2, 'b')"})
      EXPECT_THAT([&] { night(rows); }, fails(Exit::Failure, "duplicate key")) << kind << rows;
    EXPECT_EQ(lake.rows(kind), before);
  }
}

TEST_F(Memory, AMergeReplacesByKeyAndKeepsWhatItsSourceForgets) {
  model = "-- kind: merge\n-- key: id\nfrom src";
  night("(1, 'a'), (2, 'b'), (null, 'n')");
  night("(2, 'B'), (3, 'c'), (null, 'N')");
  EXPECT_THAT(select("id, name"), ElementsAre("1 a", "2 B", "3 c", "N"));
  const auto before = files("m");
  night("(3, 'c')");
  EXPECT_EQ(files("m"), before);
}

TEST_F(Memory, AQueryMayReadItsOwnTableWhichIsEmptyAtFirst) {
  model =
      "-- kind: append\nselect *, date '2025-01-01' + id as day, "
      "(select coalesce(max(batch), 0) + 1 from m) as batch from src "
      "where date '2025-01-01' + id > (select coalesce(max(day), date '2000-01-01') from m)";
  night("(1, 'a')");
  night("(1, 'a'), (2, 'b')");
  EXPECT_THAT(select("id, name, batch"), ElementsAre("1 a 1", "2 b 2"));
}

TEST_F(Memory, NoStepIsTakenTwice) {
  checkout.files["staged"] = "from src";
  model = "-- kind: append\nfrom staged";
  night("(1, 'a')");
  night("(2, 'b')");
  const Strings once{"1 a", "2 b"};

  EXPECT_THAT(refresh(), IsEmpty());
  run("main", {.force = true});
  EXPECT_EQ(select("id, name"), once);
  run("named", {.models = {"m"}});
  EXPECT_EQ(select("id, name", "named"), once);

  model = "-- kind: append\nselect *, id * 2 as twice from staged";
  run("edit");
  EXPECT_EQ(select("id, name, twice", "edit"), once);
  // The nightly job takes the next step first, with the old SQL.
  Checkout nightly(lake, {{"staged", "from src"}, {"m", "-- kind: append\nfrom staged"}});
  source("(3, 'c')");
  nightly.run("main", {.refresh = true});
  checkout.promote("edit");
  night("(4, 'd')");
  EXPECT_THAT(select("id, name, twice"), ElementsAre("1 a", "2 b", "3 c", "4 d 8"));
}

TEST_F(Memory, AnEditToAParentAddsNoDeliveryAgain) {
  checkout.files["staged"] = "from src where id < 2";
  model = "-- kind: append\nfrom staged";
  night("(1, 'a'), (2, 'b')");
  checkout.files["staged"] = "from src";
  run("main");
  EXPECT_THAT(select("id"), ElementsAre("1", "2"));
  night("(1, 'a')");
  EXPECT_THAT(select("id"), ElementsAre("1", "1", "2"));
}

TEST_F(Memory, OnlyNewDataMakesADeliveryNew) {
  checkout.files["staged"] = "from src";
  checkout.files["names"] = "select 1 as id";
  model = "-- kind: append\nfrom staged left join names using (id)";
  night("(1, 'a')");
  checkout.files["names"] = "select unnest([1, 9]) as id";
  run("main");
  checkout.files["staged"] = "select *, 5 as added from src";
  run("main");
  EXPECT_THAT(select("id"), ElementsAre("1"));

  const SnapshotId delivered = lake.state("src").snapshot_id;
  lake.compact("src");
  lake.update("src", {RemoveSnapshots{{*delivered}}});
  refresh();
  EXPECT_THAT(select("id"), ElementsAre("1"));

  source("(1, 'a'), (2, 'b')");
  model = "-- kind: append\nfrom src left join names using (id)";
  run("main");
  EXPECT_THAT(select("id"), ElementsAre("1", "1", "2"));
}

TEST_F(Memory, ARunningTotalCountsNothingTwiceAfterAnEdit) {
  model =
      "-- kind: merge\n-- key: id\n"
      "select s.id, coalesce(m.times, 0) + 1 as times from src s left join m using (id)";
  night("(1, 'a')");
  model += " where true";
  run("main");
  EXPECT_THAT(select("id, times"), ElementsAre("1 1"));
  night("(1, 'a'), (2, 'b')");
  EXPECT_THAT(select("id, times"), ElementsAre("1 2", "2 1"));
}

TEST_F(Memory, AStepThatABranchHandedOnIsTakenAgainWhenMainMoves) {
  model = "-- kind: append\nselect id, day(current_date) > 0 as is_day from src";
  night("(1, 'a')");
  Checkout nightly(lake, checkout.files);
  create_branch(checkout.workspace(), "parent", kMain, {"parent", "explicit"});
  create_branch(checkout.workspace(), "child", "parent", {"child", "explicit"});
  model = "-- kind: append\n-- clock: ignore\nselect id, true as is_day from src";
  run("child");
  checkout.promote("child");
  lake.advance_days(1);
  nightly.run("main", {.refresh = true});
  checkout.promote("parent");
  EXPECT_THAT(select("id"), ElementsAre("1", "1"));
}

TEST_F(Memory, ARevertKeepsWhatWasReadOfTheMoment) {
  model = "-- kind: append\nselect now() as seen";
  refresh();
  refresh();
  EXPECT_THAT([&] { revert(checkout.workspace(), {}); },
              fails(Exit::Blocked, "cannot be read again"));
}

TEST_F(Memory, ABranchAlwaysStepsFromItsBase) {
  model = "-- kind: append\nfrom src";
  night("(1, 'a')");
  source("(2, 'b')");
  for (int edit = 0; edit < 3; ++edit) {
    model = std::format("-- kind: append\nfrom src where id > -{}", edit);
    run("work", {.force = edit == 2});
    EXPECT_THAT(select("id", "work"), ElementsAre("1", "2"));
  }
  source("(3, 'c')");
  checkout.promote("work");
  EXPECT_THAT(select("id"), ElementsAre("1", "3"));
}

TEST_F(Memory, AnEditKeepsTheValuesOfAColumnThatItGivesUp) {
  model = "-- kind: append\nfrom src";
  night("(1, 'a')");
  model = "-- kind: append\nselect id::bigint as id from src";
  night("(2, 'b')");
  EXPECT_THAT(lake.rows("m"), ElementsAre("1, a", "2, NULL"));

  model = "-- kind: append\nselect name as id from src";
  EXPECT_THAT([&] { run("retyped"); }, fails(Exit::BadModel, "column id is string now"));
  for (const char* other : {"from src", "-- kind: history\n-- key: id\nfrom src"}) {
    model = other;
    EXPECT_THAT([&] { run("other kind"); }, fails(Exit::BadModel, "would lose the rows"));
  }
}

TEST_F(Memory, StartingOverNeedsTheTableNamedAtPromoteToo) {
  model = "-- kind: append\nfrom src";
  night("(1, 'a')");
  night("(2, 'b')");
  run("over", {.full_refresh = {"m"}});
  run("over");
  EXPECT_THAT([&] { checkout.promote("over"); }, fails(Exit::Blocked, "discard 2 rows of m"));
  source("(3, 'c')");
  promote(checkout.workspace(), checkout.branch("over"), {.discards = {"m"}});
  EXPECT_THAT(select("id"), ElementsAre("3"));
  night("(4, 'd')");
  EXPECT_THAT(select("id"), ElementsAre("3", "4"));
}

TEST_F(Memory, ARevertGivesUpNoRowThatTheInputsHaveForgotten) {
  checkout.files["staged"] = "from src";
  model = "-- kind: append\nfrom staged";
  night("(1, 'a')");
  night("(2, 'b')");
  revert(checkout.workspace(), {});
  EXPECT_THAT(select("id"), ElementsAre("1"));
  refresh();
  EXPECT_THAT(select("id"), ElementsAre("1", "2"));

  source("(3, 'c')");
  EXPECT_THAT([&] { revert(checkout.workspace(), {}); },
              fails(Exit::Blocked, "default.src has changed since"));
  revert(checkout.workspace(), {.discards = {"m"}});
  EXPECT_THAT(select("id"), ElementsAre("1"));
}

TEST_F(Memory, ALargeFileGetsADeleteFileThatSurvivesACompactionOfTheBase) {
  const auto numbers = [&](int changed) {
    lake.overwrite("src", std::format("select range as id, md5((range * (range <> {})::int)::text) "
                                      "as name from range(1, 2001)",
                                      changed));
  };
  model = "-- kind: merge\n-- key: id\nfrom src";
  numbers(0);
  refresh();
  lake.update("m", {SetProperties{{{"write.target-file-size-bytes", "100000"}}}});
  numbers(7);
  run("work", {.refresh = true});
  EXPECT_EQ(lake.state("m", "work").snapshot()->summary.at("total-position-deletes"), "1");
  run("work", {.force = true});
  EXPECT_EQ(lake.rows("m", "work"), lake.rows("src"));

  lake.compact("m");
  EXPECT_THAT(checkout.drifted("work"), ElementsAre("m"));
  checkout.promote("work");
  EXPECT_EQ(lake.rows("m"), lake.rows("src"));
}

class ByTime : public Memory {
 protected:
  ByTime() {
    model =
        "-- kind: by_time\n-- time: day(day)\n-- start: 2025-06-10\n-- lookback: 1\n-- batch: 2\n"
        "select day, count(*) as n from events "
        "where day >= getvariable('start') and day < getvariable('end') group by day";
    add("9, 10, 12, 14, 15");
  }

  void add(const std::string& days) {
    lake.append("events", std::format("select make_date(2025, 6, unnest([{}])) as day", days));
  }

  Strings counts(const std::string& ref = kMain) { return select("day(day), n", ref); }
};

TEST_F(ByTime, LooksBackOnlyAsFarAsItIsTold) {
  Strings progress;
  checkout.on_event = [&](std::string_view event, const Json& fields) {
    if (event == "model.progress") progress.push_back(dump_json(fields.at("intervals_done")));
  };
  refresh();
  EXPECT_THAT(progress, ElementsAre("2", "4"));
  EXPECT_THAT(counts(), ElementsAre("10 1", "12 1", "14 1", "15 1"));
  EXPECT_THAT(lake.history("m"), testing::SizeIs(2));

  lake.advance_days(1);
  EXPECT_THAT(refresh(), IsEmpty());
  add("12, 14, 15, 16");
  refresh();
  EXPECT_THAT(counts(), ElementsAre("10 1", "12 1", "14 2", "15 2", "16 1"));
}

TEST_F(ByTime, RestatesARangeInItselfAndItsDescendants) {
  checkout.files["copy"] = "-- kind: by_time\n-- time: day(day)\n-- start: 2025-06-10\nfrom m";
  refresh();
  add("10, 12");
  refresh();
  run("fix", {.models = {"m"}, .restate = parse_time_range("2025-06-11..2025-06-12")});
  EXPECT_THAT(counts("fix"), ElementsAre("10 1", "12 2", "14 1", "15 1"));
  add("12");
  checkout.promote("fix");
  EXPECT_THAT(counts(), ElementsAre("10 1", "12 3", "14 1", "15 1"));
  EXPECT_EQ(lake.rows("copy"), lake.rows("m"));
}

TEST_F(ByTime, FillsInAnEarlierStartAndWaitsForLaterRows) {
  add("17");
  refresh();
  model = replace_all(model, "2025-06-10", "2025-06-01");
  refresh();
  EXPECT_THAT(counts(), ElementsAre("10 1", "12 1", "14 1", "15 1", "9 1"));
  lake.advance_days(2);
  refresh();
  EXPECT_THAT(counts(), Contains("17 1"));
  lake.advance_days(1);
  EXPECT_THAT(refresh(), IsEmpty());
}

TEST_F(ByTime, GoesOnAfterAKillOnMainAndOnABranch) {
  checkout.files["staged"] = "from events";
  model = replace_all(model, "from events", "from staged");
  checkout.leases.wait_ms = 0;
  const SavedWarehouse start(lake);
  for (const std::string changeset : {"main", "work"}) {
    start.restore();
    UnreliableWarehouse unreliable(lake, CatalogKind::Exact);
    checkout.reach = [&] { return unreliable.warehouse(); };
    checkout.on_event = [&](std::string_view event, const Json& /*fields*/) {
      if (event == "model.progress") unreliable.fail_at(0, Fault::Killed);
    };
    EXPECT_FALSE(succeeds([&] { run(changeset); }));
    checkout.reach = nullptr;
    checkout.on_event = nullptr;
    lake.now_ms += 600'000;
    if (changeset == "work") {
      EXPECT_THAT([&] { checkout.promote("work"); },
                  fails(Exit::Blocked, "backfill has not finished"));
    }
    run(changeset);
    EXPECT_THAT(reasons["m"], HasSubstr("went on from an earlier backfill"));
    EXPECT_THAT(counts(changeset), ElementsAre("10 1", "12 1", "14 1", "15 1"));
  }
}

TEST(MemoryEntries, NameTheLineOfWhatIsWrong) {
  const std::string by_time = "-- kind: by_time\n-- time: day(ts)\n";
  for (const auto& [header, message] : std::vector<std::pair<std::string, std::string>>{
           {"-- kind: history\n", "m.sql:1: a history model needs a key"},
           {"-- kind: By-Time\n", "m.sql:1: a by_time model needs a time column"},
           {by_time, "m.sql:2: a by_time model needs a start"},
           {by_time + "-- start: 03/05/2026\n", "m.sql:3: start: '03/05/2026' is not a date"},
           {by_time + "-- start: 2026-02-30\n", "m.sql:3: start"},
           {by_time + "-- start: 2026\n-- lookback: 2 hours\n",
            "m.sql:4: lookback must be a number of days"},
           {by_time + "-- start: 2026\n-- look_back: 2\n", "m.sql:4: look_back is no header entry"},
           {"-- kind: append\n-- track: a\n", "m.sql:2: track is an entry of the kind history"}})
    EXPECT_THAT([&] { parse_header(header, "m.sql"); }, fails(Exit::BadModel, message));
  EXPECT_EQ(
      parse_header(by_time + "-- Start: '2026/3/5'\n-- lookback: 3 days", "m.sql").shape(),
      parse_header(by_time + "-- start: 2026-03-05T00:00:00Z\n-- lookback: 3", "m.sql").shape());
  EXPECT_EQ(parse_header("-- start: with the orders", "m.sql").kind, ModelKind::Table);
}

}  // namespace
}  // namespace reble::test
