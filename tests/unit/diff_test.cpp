#include <rapidcheck.h>

#include <format>

#include "diff/remainder.h"
#include "diff/table_diff.h"
#include "support.h"

namespace reble::test {
namespace {

std::string counts(int64_t added, int64_t removed, int64_t changed) {
  return std::format("+{} -{} ~{}", added, removed, changed);
}

std::string counts(const TableDiff& diff) { return counts(diff.added, diff.removed, diff.changed); }

std::vector<int> row_ids(const Json& rows) {
  std::vector<int> found;
  for (const Json& row : rows) found.push_back(row.at("id"));
  return found;
}

class Diff : public testing::Test {
 protected:
  TableState table(const std::string& query) {
    return lake.append(std::format("t{}", ++tables_), query);
  }

  TableDiff compare(const TableState& before, const TableState& after, const DiffOptions& options) {
    DiffOptions in_step = options;
    in_step.in_step_from_rows = 0;
    const TableDiff joined = diff_table(lake.engine, lake.storage, before, after, options);
    const TableDiff walked = diff_table(lake.engine, lake.storage, before, after, in_step);
    EXPECT_EQ(counts(walked), counts(joined));
    EXPECT_EQ(walked.last_digits.rows, joined.last_digits.rows);
    EXPECT_EQ(walked.rows_after, joined.rows_after);
    EXPECT_EQ(walked.columns_changed, joined.columns_changed);
    return joined;
  }

  TableDiff diff(const std::string& before, const std::string& after, const Strings& key = {}) {
    return compare(table(before), table(after), {.key = key});
  }

  // The rows are "(id, value), …". Returns the ids whose value changed, after checking that a diff
  // without a key finds as many.
  std::vector<int> changed_ids(const std::string& before, const std::string& after) {
    const TableState old_rows = table(std::format("from (values {}) t(id, v)", before));
    const TableState new_rows = table(std::format("from (values {}) t(id, v)", after));
    const TableDiff keyed = compare(old_rows, new_rows, {.key = {"id"}});
    EXPECT_EQ(counts(keyed), counts(0, 0, std::ssize(keyed.changed_rows)));
    EXPECT_EQ(counts(compare(old_rows, new_rows, {})), counts(keyed.changed, keyed.changed, 0));
    return row_ids(keyed.changed_rows);
  }

  TestWarehouse lake;

 private:
  int tables_ = 0;
};

TEST_F(Diff, CountsChangedRowsPerColumnAndSamplesOldAndNewValues) {
  const TableDiff found = diff(
      "from (values (1, 'a', 10), (2, 'b', 20), (3, 'c', 30), (4, 'd', 40)) t(id, tag, n)",
      "from (values (1, 'a', 10), (2, 'B', 21), (3, 'c', 31), (5, 'e', 50)) t(id, tag, n)", {"ID"});
  EXPECT_EQ(counts(found), "+1 -1 ~2");
  EXPECT_EQ(found.columns_changed.dump(), R"({"tag":1,"n":2})");
  EXPECT_EQ(found.added_rows.dump(), R"([{"id":5,"tag":"e","n":50}])");
  EXPECT_EQ(found.removed_rows.dump(), R"([{"id":4,"tag":"d","n":40}])");
  EXPECT_EQ(found.changed_rows.dump(), R"([{"id":2,"tag":"B","n":21},{"id":3,"tag":"c","n":31}])");
  EXPECT_EQ(found.changed_rows_before.dump(),
            R"([{"id":2,"tag":"b","n":20},{"id":3,"tag":"c","n":30}])");
  EXPECT_EQ(found.changed_columns.dump(), R"([["tag","n"],["n"]])");
  EXPECT_THAT(found.warnings, IsEmpty());
}

constexpr const char* kManyRows =
    "select range id, 'a name of some length ' || range as name, nullif(range % 7, 0) n, "
    "{a: [range], m: map {1: range / 2}} as nest from range(100000)";

TEST_F(Diff, InStepLeavesOnlyTheDifferencesToJoin) {
  const TableState before = table(kManyRows);
  const auto edited = [&](std::string_view select) {
    return table(std::format("with t as ({}) {}", kManyRows, select));
  };
  const auto pairs = [&](const TableState& after) {
    DuckDbSession session(lake.engine, lake.storage);
    const auto counted = [&](const TableState& state) {
      return counted_scan(lake.engine, lake.storage, plan_scan(lake.storage, state));
    };
    return bind_remainders(session, counted(before), counted(after));
  };
  const TableState scattered =
      edited("select * replace (if(id % 100 = 3, 9, n) as n) from t where id % 50 <> 7");
  EXPECT_EQ(pairs(scattered), 97'000);
  EXPECT_EQ(counts(compare(before, scattered, {.key = {"id"}})), "+0 -2000 ~1000");
  const TableState gap = edited("from t where id not between 20000 and 59999");
  EXPECT_EQ(pairs(gap), 60'000);
  EXPECT_EQ(counts(compare(gap, before, {})), "+40000 -0 ~0");
  EXPECT_EQ(pairs(edited("select * replace ({a: [if(id = 5, 0, id)], m: nest.m} as nest) from t")),
            99'999);
  const TableState shuffled = edited("from t order by hash(id)");
  EXPECT_EQ(pairs(shuffled), std::nullopt);
  EXPECT_EQ(counts(compare(before, shuffled, {.key = {"id"}})), "+0 -0 ~0");
}

TEST_F(Diff, InStepWarnsOfARowThatIsNowThereTwice) {
  const TableDiff found = compare(table("select range id from range(100)"),
                                  table("select range id from range(100) union all select 5"),
                                  {.key = {"id"}, .in_step_from_rows = 0});
  EXPECT_EQ(counts(found), "+1 -0 ~0");
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("not unique")));
}

TEST_F(Diff, LimitsSamplesButNotCounts) {
  const TableDiff found =
      compare(table("select range id, 0 v from range(0, 20)"),
              table("select range id, 1 v from range(10, 40)"), {.key = {"id"}, .sample_limit = 2});
  EXPECT_EQ(counts(found), "+20 -10 ~10");
  EXPECT_THAT(row_ids(found.added_rows), ElementsAre(20, 21));
  EXPECT_THAT(row_ids(found.removed_rows), ElementsAre(0, 1));
  EXPECT_THAT(row_ids(found.changed_rows), ElementsAre(10, 11));
}

TEST_F(Diff, ANewTableIsAllAdditions) {
  const TableDiff found = compare({}, table("select range id from range(3)"), {.key = {"id"}});
  EXPECT_EQ(counts(found), "+3 -0 ~0");
  EXPECT_THAT(found.schema.added, ElementsAre("id"));
}

TEST_F(Diff, NullInAKeyMatchesNullAndNotTheEmptyString) {
  const TableDiff found =
      diff("from (values (3, NULL, 70), (3, '', 80)) t(depot, bay, n)",
           "from (values (3, NULL, 71), (3, '', 80)) t(depot, bay, n)", {"depot", "bay"});
  EXPECT_EQ(counts(found), "+0 -0 ~1");
  EXPECT_EQ(to_json(found).at("unchanged"), 1);
  EXPECT_EQ(found.changed_rows.dump(), R"([{"depot":3,"bay":null,"n":71}])");
}

TEST_F(Diff, ExtraCopiesOfARowAreAdditions) {
  const TableState once = table("select 8 id, 'k' v");
  const TableState thrice = table("select 8 id, 'k' v from range(3)");
  EXPECT_EQ(counts(compare(once, thrice, {})), "+2 -0 ~0");
  EXPECT_EQ(counts(compare(thrice, once, {})), "+0 -2 ~0");
  const TableDiff keyed = compare(once, thrice, {.key = {"id"}});
  EXPECT_EQ(counts(keyed), "+2 -0 ~0");
  EXPECT_THAT(keyed.warnings, Contains(HasSubstr("not unique")));
}

TEST_F(Diff, DoublesAreComparedExactlyWithNanEqualToItself) {
  EXPECT_THAT(changed_ids("(1, 0.3e0), (2, 'nan'::double), (3, 'inf'::double), (4, 0e0), "
                          "(5, 'nan'::double), (6, 1e-4)",
                          "(1, 0.1e0 + 0.2e0), (2, 'nan'::double), (3, 'inf'::double), "
                          "(4, '-0.0'::double), (5, NULL), (6, 4e-4)"),
              ElementsAre(1, 5, 6));
}

TEST_F(Diff, OnlyTheLastDigitsOfFractionsAndHugeNumbersAreSetApart) {
  const auto rows = [&](const char* values) {
    return table(std::format("select unnest(range(11)) id, unnest([{}])::double v", values));
  };
  const TableState before = rows(
      "'2950.01', '3', '1e22', '-0.3', '1700000000000001', '1e-17', '1.00000000001', 'inf', "
      "'1e308', '5', 'nan'");
  const TableState after = rows(
      "'2950.0099999999998', '2.9999999999999996', '1.0000000000000002e22', "
      "'-0.30000000000000004', '1700000000000002', '0', '1', '1.7976931348623157e308', '-1e308', "
      "NULL, 'nan'");
  const TableDiff keyed = compare(before, after, {.key = {"id"}, .sets_last_digits_apart = true});
  EXPECT_THAT(row_ids(keyed.changed_rows), ElementsAre(4, 5, 6, 7, 8, 9));
  EXPECT_EQ(keyed.last_digits.rows, 4);
  EXPECT_EQ(to_json(keyed).at("unchanged"), 1);
  const TableDiff keyless = compare(before, after, {.sets_last_digits_apart = true});
  EXPECT_EQ(counts(keyless), "+6 -6 ~0");
  EXPECT_EQ(keyless.last_digits.rows, 4);
}

TEST_F(Diff, LastDigitsArePairedAmongRowsThatComeAndGo) {
  // Only the floats tell the rows apart. Some of the 20,000 pairs lie across a range's border.
  const auto rows = [&](const char* factor, const char* filter) {
    return table(std::format(
        "select 1 k, (range + 0.5) * {0} x, (range % 7 - 3.5) * {0} y from range(20100) where {1}",
        factor, filter));
  };
  const TableState before = rows("1e0", "range >= 40");
  const TableState after = rows("1.00000000000005e0", "range < 20040");
  const TableDiff keyless =
      compare(before, after, {.sample_limit = 1, .sets_last_digits_apart = true});
  EXPECT_EQ(counts(keyless), "+40 -60 ~0");
  EXPECT_EQ(keyless.last_digits.columns.dump(), R"({"x":20000,"y":20000})");
  const TableDiff repeating =
      compare(before, after, {.key = {"k"}, .sample_limit = 1, .sets_last_digits_apart = true});
  EXPECT_EQ(counts(repeating), "+0 -20 ~40");
  EXPECT_EQ(repeating.last_digits.rows, 20'000);
}

TEST_F(Diff, LongValuesAreComparedWholeBesideLastDigits) {
  const auto rows = [&](const char* values) {
    return table(std::format(
        "select repeat('x', 70000) || tail as text, v::double v from (values {}) t(tail, v)",
        values));
  };
  const TableDiff found =
      compare(rows("('a', '0.3'), ('b', '0.3')"),
              rows("('a', '0.30000000000000004'), ('c', '0.30000000000000004')"),
              {.sample_limit = 5, .sets_last_digits_apart = true});
  EXPECT_EQ(counts(found), "+1 -1 ~0");
  EXPECT_EQ(found.last_digits.rows, 1);
}

TEST_F(Diff, SamplesStartWithOneRowOfEachKind) {
  const TableState before =
      table("select range id, 10 n, if(range = 600, NULL, 'a') tag from range(1000)");
  const TableState after = table(
      "select range id, case id when 700 then 10 when 600 then 10 when 800 then NULL when 900 then "
      "9 "
      "when 1500 then NULL else 11 end n, if(id in (500, 700), 'b', 'a') tag from range(2000)");
  const TableDiff found = compare(before, after, {.key = {"id"}, .sample_limit = 8});
  EXPECT_THAT(row_ids(found.changed_rows), ElementsAre(600, 800, 500, 900, 0, 700, 1, 2));
  EXPECT_THAT(row_ids(found.added_rows),
              ElementsAre(1500, 1000, 1001, 1002, 1003, 1004, 1005, 1006));
  EXPECT_THAT(row_ids(compare(before, after, {.key = {"id"}, .sample_limit = 2}).changed_rows),
              ElementsAre(600, 800));
}

TEST_F(Diff, NanAndInfinityStayApartFromNullInJson) {
  const TableDiff found = diff("select 1 id, 'nan'::double a, 'inf'::double b",
                               "select 1 id, NULL::double a, NULL::double b", {"id"});
  const Json parsed = parse_json(dump_json(to_json(found)));
  const Json& before = parsed.at("changed_from").at(0).at("before");
  EXPECT_FALSE(before.at("a").is_null());
  EXPECT_FALSE(before.at("b").is_null());
}

TEST_F(Diff, TimestampsAreComparedAsInstantsToTheMicrosecond) {
  EXPECT_THAT(changed_ids("(1, timestamptz '2024-07-01 15:00:00+03'), "
                          "(2, timestamptz '2024-07-01 12:00:00.000001+00')",
                          "(1, timestamptz '2024-07-01 12:00:00+00'), "
                          "(2, timestamptz '2024-07-01 12:00:00.000002+00')"),
              ElementsAre(2));
}

TEST_F(Diff, GainingATimeZoneIsASchemaChangeAndIsShownInUtc) {
  const TableDiff found = diff("select timestamp '2024-07-01 09:00' seen",
                               "select timestamptz '2024-07-01 15:00:00+03' seen");
  EXPECT_EQ(to_json(found.schema).at("types").dump(),
            R"({"seen":{"before":"timestamp","after":"timestamptz"}})");
  EXPECT_EQ(found.added_rows.dump(), R"([{"seen":"2024-07-01T12:00:00+00:00"}])");
}

TEST_F(Diff, ListsDifferByOrderAndEmptyIsNotNull) {
  EXPECT_THAT(changed_ids("(1, [4, NULL]), (2, [4, 5]), (3, []), (4, []), (5, [NULL])",
                          "(1, [4, NULL]), (2, [5, 4]), (3, NULL), (4, [NULL]), (5, NULL)"),
              ElementsAre(2, 3, 4, 5));
}

TEST_F(Diff, AStructOfNullsIsNotANullStruct) {
  EXPECT_THAT(
      changed_ids("(1, {x: NULL::int}), (2, {x: NULL::int})", "(1, NULL), (2, {x: NULL::int})"),
      ElementsAre(1));
}

TEST_F(Diff, MapsAreEqualInAnyOrderAtAnyDepth) {
  EXPECT_THAT(changed_ids("(1, map {'p': 1, 'q': 2}), (2, map {'p': 1, 'q': 2}), (3, map {})",
                          "(1, map {'q': 2, 'p': 1}), (2, map {'p': 2, 'q': 1}), (3, NULL)"),
              ElementsAre(2, 3));
  EXPECT_THAT(changed_ids("(1, [{m: map {'p': 1, 'q': 2}}]), (2, [{m: map {'p': 1}}])",
                          "(1, [{m: map {'q': 2, 'p': 1}}]), (2, [NULL])"),
              ElementsAre(2));
}

TEST_F(Diff, MovedAddedAndWidenedColumnsChangeNoRow) {
  const TableState before = table("select 1 id, -7 low, 3 high");
  const TableState after = table("select 1 id, 3 high, 'x' remark, -7::bigint low");
  const TableDiff found = compare(before, after, {.key = {"id"}});
  EXPECT_EQ(counts(found), "+0 -0 ~0");
  EXPECT_EQ(found.schema.moved.size(), 1U);
  EXPECT_THAT(found.schema.added, ElementsAre("remark"));
  EXPECT_THAT(found.schema.removed, IsEmpty());
  EXPECT_EQ(to_json(found.schema).at("types").dump(), R"({"low":{"before":"int","after":"long"}})");
  EXPECT_EQ(counts(compare(before, after, {})), "+0 -0 ~0");
}

TEST_F(Diff, ARetypeThatLosesDigitsChangesTheRow) {
  EXPECT_THAT(changed_ids("(1, 9007199254740993), (2, 12)",
                          "(1, 9007199254740993::double), (2, 12::double)"),
              ElementsAre(1));
  EXPECT_THAT(changed_ids("(1, 1.25), (2, 2.00)", "(1, 1), (2, 2)"), ElementsAre(1));
}

TEST_F(Diff, AValueThatTheNewTypeCannotHoldIsAChangeAndNoError) {
  EXPECT_THAT(changed_ids("(1, 'nan'::double), (2, 1.5e0)", "(1, NULL), (2, 1.5)"), ElementsAre(1));
  EXPECT_THAT(changed_ids("(1, 'many'), (2, '7'), (3, '07')", "(1, NULL), (2, 7), (3, 7)"),
              ElementsAre(1, 3));
}

TEST_F(Diff, WithoutAKeyColumnBoundariesAndNullsStillCount) {
  EXPECT_EQ(counts(diff("select 'xy' a, 'z' b", "select 'x' a, 'yz' b")), "+1 -1 ~0");
  EXPECT_EQ(counts(diff(R"(select '\N' a)", "select NULL::varchar a")), "+1 -1 ~0");
}

TEST_F(Diff, AKeyThatNamesNoColumnIsRefused) {
  EXPECT_THAT([&] { diff("select 1 id", "select 1 id", {"ident"}); },
              fails(Exit::MissingKey, "ident"));
}

// A key and a value, where 0 stands for NULL.
using Rows = std::vector<std::pair<int, int>>;

std::string to_query(const Rows& rows) {
  std::string values = "(-1, -1)";
  for (const auto& [key, value] : rows) values += std::format(", ({}, {})", key, value);
  return std::format("select nullif(k, 0) k, nullif(v, 0) v from (values {}) t(k, v) where k >= 0",
                     values);
}

// Equal rows cancel out. With a key, what is left pairs off as changes.
std::string expected_counts(const Rows& before, const Rows& after, bool keyed) {
  std::map<int, std::map<int, int>> surplus;
  for (const auto& [key, value] : before) --surplus[key][value];
  for (const auto& [key, value] : after) ++surplus[key][value];
  int added = 0;
  int removed = 0;
  int changed = 0;
  for (const auto& [key, values] : surplus) {
    int gained = 0;
    int lost = 0;
    for (const auto& [value, count] : values) (count > 0 ? gained : lost) += std::abs(count);
    const int paired = keyed ? std::min(gained, lost) : 0;
    added += gained - paired;
    removed += lost - paired;
    changed += paired;
  }
  return counts(added, removed, changed);
}

TEST_F(Diff, AgreesWithCountingRowsInMemory) {
  const auto any_rows = rc::gen::container<Rows>(rc::gen::pair(
      rc::gen::resize(100, rc::gen::inRange(0, 5)), rc::gen::resize(100, rc::gen::inRange(0, 3))));
  for (int seed = 0; seed < 16; ++seed) {
    rc::Random random(seed);
    const Rows before = any_rows(random.split(), seed).value();
    const Rows after = any_rows(random.split(), seed).value();
    SCOPED_TRACE(to_query(before) + " against " + to_query(after));
    const TableState old_rows = table(to_query(before));
    const TableState new_rows = table(to_query(after));
    EXPECT_EQ(counts(compare(old_rows, new_rows, {.key = {"k"}})),
              expected_counts(before, after, true));
    EXPECT_EQ(counts(compare(old_rows, new_rows, {})), expected_counts(before, after, false));
  }
}

}  // namespace
}  // namespace reble::test
