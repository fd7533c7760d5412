#include <format>
#include <random>

#include "diff/kept_diff.h"
#include "diff/sides.h"
#include "diff/stored_alike.h"
#include "engine/data_writer.h"
#include "iceberg/delete_index.h"
#include "support.h"

namespace reble::test {
namespace {

constexpr const char* kOrderRows =
    "select range id, (range % 1000)::decimal(9, 2) amount, ['new', 'paid', 'sent', 'lost', 'back']"
    "[range % 5 + 1] status, 'customer ' || hash(range) % 9000 customer, date '2025-01-01' + "
    "(range // 3000)::int as day, nullif(range % 7, 0) n, range / 3 as weight, [range] as list "
    "from range({}, {})";

class DiffShortcuts : public testing::Test {
 protected:
  // With a file for each stretch between the borders.
  TableState orders(const std::string& select, const std::vector<int>& borders = {0, 3000}) {
    const std::string name = std::format("t{}", ++tables_);
    for (const auto [first, end] : borders | std::views::pairwise)
      lake.append(name,
                  std::format("with t as ({}) {}", std::format(kOrderRows, first, end), select));
    return lake.state(name);
  }

  std::set<std::string> alike(const TableState& before, const TableState& after) {
    DuckDbSession session(lake.engine, lake.storage);
    return columns_stored_alike(session, plan_scan(lake.storage, before),
                                plan_scan(lake.storage, after));
  }

  bool spares_columns(const TableState& before, const TableState& after, const Strings& key) {
    DuckDbSession session(lake.engine, lake.storage);
    return bind_sides(session, before, after, {.key = key}, 0, true).spared.has_value();
  }

  // The diff of large tables, after checking that a plain join gives the same in every detail.
  Json same_either_way(const TableState& before, const TableState& after, DiffOptions options) {
    options.with_summary = true;
    options.sample_limit = options.sample_limit.value_or(30);
    const Json joined = to_json(diff_table(lake.engine, lake.storage, before, after, options));
    options.in_step_from_rows = 0;
    const Json quick = to_json(diff_table(lake.engine, lake.storage, before, after, options));
    EXPECT_EQ(quick, joined);
    return quick;
  }

  TableState mark_deleted(const std::string& name, const std::string& positions) {
    const TableState state = lake.state(name);
    const Schema schema{
        .fields = {{.id = kDeletePathFieldId, .name = "file_path", .type = {.kind = Kind::String}},
                   {.id = kDeletePositionFieldId, .name = "pos", .type = {.kind = Kind::Long}}}};
    DuckDbSession session(lake.engine, lake.storage);
    const std::string query =
        std::format("select '{}' file_path, range pos from range(3000) where {}",
                    plan_scan(lake.storage, state).tasks[0].file.path, positions);
    auto files = write_data_files(session, session.stage({query, "deletes"}),
                                  {state.table->metadata, schema});
    files[0].content = Content::PositionDeletes;
    commit_with_retry(lake.direct(), [&](Transaction& transaction) {
      const SnapshotRequest request{
          .parent_id = state.snapshot_id, .files = files, .schema_id = state.schema_id};
      transaction.move_branch(*state.table, kMain,
                              transaction.add_snapshot(*state.table, request).id);
    });
    return lake.state(name);
  }

  TestWarehouse lake;

 private:
  int tables_ = 0;
};

TEST_F(DiffShortcuts, OnlyColumnsWithTheSameBytesAndMeaningAreAlike) {
  const TableState before = orders("from t");
  EXPECT_THAT(alike(before, orders("select * replace (if(id = 2999, 1, n) as n) from t")),
              ElementsAre("amount", "customer", "day", "id", "status", "weight"));
  // Two columns of one size trade their names, and one keeps its digits under another scale.
  EXPECT_THAT(
      alike(orders("select id, id % 2 a, 1 - id % 2 b, amount from t"),
            orders("select 1 - id % 2 a, id, id % 2 b, (amount * 0.1)::decimal(9, 3) amount "
                   "from t")),
      ElementsAre("id"));
  EXPECT_THAT(alike(before, orders("from t", {0, 1000, 3000})), IsEmpty());
  EXPECT_THAT(alike(before, mark_deleted(orders("from t").table->name.name, "range = 5")),
              IsEmpty());
}

TEST_F(DiffShortcuts, SparingColumnsChangesNoCountSampleOrSummary) {
  const std::vector borders{0, 130'000, 140'000, 150'000, 330'000};
  const TableState before = orders("from t", borders);
  const TableState after = orders(
      "select * replace (if(status = 'lost' and id % 3 = 0, amount + 1, if(id = 329998, null, "
      "amount))::decimal(9, 2) as amount) from t",
      borders);
  ASSERT_TRUE(spares_columns(before, after, {"id"}));
  const Json found = same_either_way(before, after, {.key = {"id"}});
  EXPECT_EQ(found.at("changed"), 22'001);
  EXPECT_EQ(found.at("samples").at("changed").at(0).at("id"), 329'998);
  EXPECT_EQ(found.at("concentrations").at(0).at("values").dump(), R"(["lost"])");
  EXPECT_EQ(found.at("totals").at(0).at("difference"), "21002.00");
}

TEST_F(DiffShortcuts, SeededEditsGiveTheSameDiffEitherWay) {
  const Strings edits{"if({}, n + 1, n) as n",
                      "if({}, null, status) as status",
                      "if({}, weight * 1.00000000000001, weight) as weight",
                      "if({}, day + 1, day) as day",
                      "if({}, [1], list) as list",
                      "if({}, repeat('x', 70000), customer) as customer",
                      "if({}, 0, amount)::decimal(12, 3) as amount",
                      "if({}, id + 5000, id) as id"};
  const Strings conditions{"id % 97 = 1", "id between 1990 and 2010", "id = 0", "false"};
  const Strings shapes{"*", "* exclude (n)", "id * 2 as twice, *"};
  const std::vector<Strings> keys{{"id"}, {"id", "status"}, {"customer"}, {}};
  const std::vector borders{0, 1000, 2000, 3000};
  const TableState before = orders("from t", borders);
  std::seed_seq seed{7};
  std::mt19937 random(seed);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  int spared = 0;
  for (size_t trial = 0; trial < 3 * edits.size(); ++trial) {
    const std::string select =
        std::format("select {} from (select * replace ({}) from t)", any(shapes),
                    replace_all(edits[trial % edits.size()], "{}", any(conditions)));
    SCOPED_TRACE(select);
    const TableState after = orders(select, borders);
    DiffOptions options{.key = trial < edits.size() ? keys[0] : any(keys),
                        .sets_last_digits_apart = true};
    if (trial % 5 == 4) options.leniency = {.tolerance = 1e-3, .ignored_columns = {"day"}};
    // A key that repeats among rows that pair off goes unnoticed, as documented.
    if (options.key == keys[2]) {
      options.sample_limit = 0;
      const Json joined = counts_of(diff_table(lake.engine, lake.storage, before, after, options));
      options.in_step_from_rows = 0;
      EXPECT_EQ(counts_of(diff_table(lake.engine, lake.storage, before, after, options)), joined);
    } else {
      same_either_way(before, after, options);
    }
    spared += spares_columns(before, after, options.key) ? 1 : 0;
  }
  EXPECT_GE(spared, 8);
}

TEST_F(DiffShortcuts, RowsThatShareAKeyAndTradeAValueAreComparedInAllColumns) {
  const TableState before = orders("select id // 2 k, 'same' tag, id % 2 v from t");
  const TableState after = orders("select id // 2 k, 'same' tag, 1 - id % 2 v from t");
  EXPECT_FALSE(spares_columns(before, after, {"k"}));
  EXPECT_EQ(same_either_way(before, after, {.key = {"k"}}).at("changed"), 0);
}

TEST_F(DiffShortcuts, ALongValueOfASparedColumnIsShortenedInTheSample) {
  const auto rows = [&](int value) {
    return orders(
        std::format("select id, repeat('x', if(id = 3, 70000, 1)) note, if(id = 3, {}, 0) "
                    "v from t",
                    value));
  };
  EXPECT_THAT(same_either_way(rows(1), rows(2), {.key = {"id"}}).at("warning").dump(),
              HasSubstr("shortened"));
}

TEST_F(DiffShortcuts, OnlyTheMarkedRowsOfASharedFileAreCompared) {
  const TableState first = orders("from t");
  const std::string name = first.table->name.name;
  const TableState second = mark_deleted(name, "range % 500 = 1");
  mark_deleted(name, "range between 1 and 20");
  const TableState third = lake.append(
      name,
      std::format("select * replace (id % 2 + n as n) from ({})", std::format(kOrderRows, 10, 20)));
  DuckDbSession session(lake.engine, lake.storage);
  EXPECT_EQ(bind_sides(session, second, third, {}, 0, true).paired_rows, 2975);
  EXPECT_EQ(session.rows("select count(*) from before")[0][0], 19);
  for (const Strings& key : {Strings{"id"}, Strings{}}) {
    for (const TableState& before : {first, second, third}) {
      for (const TableState& after : {first, second, third})
        same_either_way(before, after, {.key = key});
    }
  }
  const Json found = same_either_way(second, third, {.key = {"id"}});
  EXPECT_EQ(Json({found.at("removed"), found.at("changed"), found.at("rows_after")}).dump(),
            "[9,5,2985]");
}

TEST_F(DiffShortcuts, TheOldTotalIsNullOnlyIfEveryValueWas) {
  const TableState nulls = orders("select id, null::int v from t");
  const TableState some = orders("select id, if(id < 4, id, null)::int v from t");
  EXPECT_EQ(same_either_way(nulls, some, {.key = {"id"}}).at("totals").dump(),
            R"([{"column":"v","before":null,"after":6,"difference":null}])");
  EXPECT_EQ(same_either_way(some, nulls, {.key = {"id"}}).at("totals").dump(),
            R"([{"column":"v","before":6,"after":null,"difference":null}])");
}

TEST_F(DiffShortcuts, AKeptDiffAnswersOnlyWhatAFreshOneWouldAnswerAlike) {
  const TableState before = orders("from t");
  const TableState after = orders(
      "select * exclude (list) replace (if(id % 9 = 0, 0, n) as n, if(id % 11 = 0, null, status) "
      "as "
      "status) from t where id > 3");
  const DiffCache cache{lake.folder.path() / "diffs", 100, 0};
  const auto computes = [&](const TableState& old_side, const DiffOptions& options) {
    const auto fresh = [&](const DiffOptions& asked) {
      return diff_table(lake.engine, lake.storage, old_side, after, asked);
    };
    int times = 0;
    const TableDiff found = diff_once(
        cache, lake.engine.options(), [&] { return identity_of(old_side); }, after, options,
        [&](const DiffOptions& asked) { return ++times, fresh(asked); });
    EXPECT_EQ(to_json(found), to_json(fresh(options)));
    return times;
  };
  EXPECT_EQ(computes(before, {.key = {"id"}, .sample_limit = 0, .with_summary = true}), 1);
  for (const int64_t samples : {0, 5, 20, 100}) {
    for (const bool summary : {false, true})
      EXPECT_EQ(computes(before, {.key = {"id"}, .sample_limit = samples, .with_summary = summary}),
                0);
  }
  for (const DiffOptions& other :
       {DiffOptions{.key = {"id"}, .sample_limit = 2},
        {.key = {"id"}, .sample_limit = 101},
        {.key = {"id"}},
        {.sample_limit = 0},
        {.key = {"id"}, .sample_limit = 0, .leniency = {.ignored_columns = {"n"}}},
        {.key = {"id"}, .sample_limit = 0, .leniency = {.tolerance = 1}},
        {.key = {"id"}, .sample_limit = 0, .sets_last_digits_apart = true}})
    EXPECT_EQ(computes(before, other), 1);
  EXPECT_EQ(computes(orders("from t where id > 9"), {.key = {"id"}, .sample_limit = 0}), 1);

  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(cache.folder)) {
    if (entry.is_regular_file()) write_file(entry.path(), std::format("[{}", ++files));
  }
  EXPECT_EQ(files, 4);
  EXPECT_EQ(computes(before, {.key = {"id"}, .sample_limit = 0, .sets_last_digits_apart = true}),
            1);
}

}  // namespace
}  // namespace reble::test
