#include <format>
#include <random>

#include "engine/data_writer.h"
#include "iceberg/layout_terms.h"
#include "query/query_facts.h"
#include "support.h"

namespace reble::test {
namespace {

struct Column {
  std::string name;
  std::string type;
  Strings values;
  Strings other_literals;  // Near misses, and other types that the engine casts.
  Strings partitionings;
};

const std::vector<Column>& columns() {
  static const std::vector<Column> all{
      {"n",
       "INTEGER",
       {"-2147483648", "-11", "-10", "-1", "0", "9", "10", "2147483647"},
       {"9.5", "'9.6'", "10.0", "1e1", "3000000000"},
       {"n", "truncate(10, n)", "bucket(3, n)"}},
      {"d",
       "DECIMAL(9,2)",
       {"-0.11", "-0.10", "0", "0.05", "12.34"},
       {"0.051", "'0.051'", "12", "5e-2"},
       {"d", "truncate(10, d)", "bucket(2, d)"}},
      {"f",
       "FLOAT",
       {"0.1", "'-0.0'", "0", "16777216", "'nan'", "'inf'", "'-inf'"},
       {"1e-1", "16777217", "5"},
       {"f"}},
      {"s",
       "VARCHAR",
       {"''", "'a'", "'ab'", "'B'", "'é'", "'abcdefghijklmnoé-tail'", "'abcdefghijklmnoé-tame'"},
       {"'abcdefghijklmnoé'", "'b'", "('a' COLLATE nocase)"},
       {"s", "truncate(1, s)", "bucket(3, s)"}},
      {"dt",
       "DATE",
       {"'1969-12-31'", "'1970-01-01'", "'2025-02-28'", "'2025-03-01'"},
       {"date '2025-03-01'", "'2025-03-01 10:00:00'", "timestamp '2025-02-28 10:00:00'"},
       {"dt", "month(dt)", "year(dt)"}},
      {"ts",
       "TIMESTAMPTZ",
       {"'1969-12-31 23:30:00+00'", "'1970-01-01 00:00:00+00'", "'2025-03-10 01:30:00+02'",
        "'2025-03-10 00:00:00.000001+00'"},
       {"date '2025-03-10'", "timestamp '2025-03-09 23:30:00'",
        "timestamptz '2025-03-09 23:30:00+00'", "'2025-03-10 00:00:00.0000005'"},
       {"day(ts)", "hour(ts)", "bucket(2, ts)"}},
      {"b", "BOOLEAN", {"true", "false"}, {"'t'", "1"}, {"b"}}};
  return all;
}

class Pruning : public testing::Test {
 protected:
  template <typename T>
  const T& any_of(const std::vector<T>& items) {
    return items[random() % items.size()];
  }

  void append(const std::string& partitioning, const std::string& query) {
    DuckDbSession session(lake.engine, lake.storage);
    const Relation rows = session.stage({query, "rows"});
    if (!lake.table("t")) lake.create_empty("t", query);
    const TableMetadata before = lake.table("t")->metadata;
    lake.update("t", {AddSpec{spec_for(parse_layout_terms(partitioning, false),
                                       before.current_schema(), before)},
                      SetDefaultSpec{kLastAdded}});
    const TablePtr table = lake.table("t");
    const auto files =
        write_data_files(session, rows, {table->metadata, table->metadata.current_schema()});
    commit_with_retry(lake.direct(), [&](Transaction& transaction) {
      transaction.move_branch(
          *table, kMain,
          transaction
              .add_snapshot(*table, {.parent_id = table->metadata.head(kMain), .files = files})
              .id);
    });
  }

  Scan plan(const std::string& query) {
    return plan_scan(lake.storage, lake.state("t"),
                     analyse(parse_query(lake.engine, query, "query")).filter_for({"t"}));
  }

  std::string random_rows() {
    Strings rows;
    for (int row = 0; row < 3; ++row) {
      Strings values{std::to_string(next_id++)};
      for (const Column& column : columns())
        values.push_back(std::format("({})::{}", random() % 6 == 0 ? "NULL" : any_of(column.values),
                                     column.type));
      rows.push_back(std::format("({})", join(values)));
    }
    return std::format("FROM (VALUES {}) AS v(id, n, d, f, s, dt, ts, b)", join(rows));
  }

  std::string random_condition(int depth) {
    if (depth > 0 && random() % 2 == 0) {
      const std::string left = random_condition(depth - 1);
      const std::string joiner = any_of(Strings{"AND", "OR", "AND NOT"});
      return std::format("({} {} {})", left, joiner, random_condition(depth - 1));
    }
    const Column& column = any_of(columns());
    const std::string first = any_of(random() % 3 == 0 ? column.other_literals : column.values);
    const std::string second = any_of(column.values);
    const std::string op = any_of(Strings{"=", "<", "<=", ">", ">=", "<>"});
    switch (random() % 8) {
      case 0: return column.name + any_of(Strings{" IS NULL", " IS NOT NULL"});
      case 1: return std::format("{} IN ({}, {})", column.name, first, second);
      case 2: return std::format("{} BETWEEN {} AND {}", column.name, first, second);
      case 3: return std::format("{} {} t.{}", first, op, column.name);
      default: return std::format("{} {} {}", column.name, op, first);
    }
  }

  TestWarehouse lake;
  std::mt19937 random{20250310};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int next_id = 0;
};

TEST_F(Pruning, NeverLeavesOutAFileThatHoldsAMatchingRow) {
  append("none", random_rows());
  for (int round = 0; round < 2; ++round) {
    for (const Column& column : columns()) {
      for (const std::string& partitioning : column.partitionings)
        append(partitioning, random_rows());
    }
  }
  // The oracle is an in-memory copy of each file's rows, so no statistics play a part in it.
  DuckDbSession session(lake.engine, lake.storage);
  const Scan whole = plan("FROM t");
  for (const ScanTask& task : whole.tasks) {
    session.bind({"one"}, {.state = whole.state, .tasks = {task}});
    session.rows(std::format(
        "{} SELECT *, '{}' AS path FROM one",
        &task == whole.tasks.data() ? "CREATE TEMP TABLE t AS" : "INSERT INTO t", task.file.path));
  }

  size_t left_out = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const std::string query = "SELECT DISTINCT path FROM t WHERE " + random_condition(2);
    std::set<std::string> kept;
    for (const ScanTask& task : plan(query).tasks) kept.insert(task.file.path);
    for (const Json& row : session.rows(query)) ASSERT_TRUE(kept.contains(row[0])) << query;
    left_out += whole.tasks.size() - kept.size();
  }
  EXPECT_GT(left_out, whole.tasks.size() * 1500 / 5);
}

TEST_F(Pruning, PassesOverManifestsByTheirPartitionRanges) {
  append("day(ts)", "SELECT 1 AS id, TIMESTAMP '2025-01-01 10:00:00' AS ts");
  const std::string january = read_manifest_list(lake.storage, *lake.state("t").snapshot())[0].path;
  append("day(ts)", "SELECT 2 AS id, TIMESTAMP '2025-03-01 10:00:00' AS ts");
  lake.storage.remove(january);
  EXPECT_EQ(plan("FROM t WHERE ts >= '2025-02-01'").tasks.size(), 1);
  EXPECT_THAT([&] { plan("FROM t WHERE id = 2"); }, fails(Exit::Failure, ".avro"));
}

TEST_F(Pruning, UsesOnlyConditionsThatAloneDecideATablesRows) {
  for (const char* id : {"1", "2", "3"}) append("none", std::format("SELECT {} AS id", id));
  const std::vector<std::pair<std::string, size_t>> files_read{
      {"FROM t AS x JOIN u ON x.id = u.k WHERE x.id = 1", 1},
      {"FROM t LEFT JOIN u ON id = k WHERE id > 1", 2},
      {"FROM t WHERE id = 1 UNION ALL FROM t WHERE id = 3", 2},
      {"FROM u WHERE k IN (SELECT id FROM t WHERE id = 2)", 1},
      {"FROM t WHERE id BETWEEN 2 AND 3", 2},
      {"FROM t WHERE id BETWEEN 2 AND 1e17", 3},
      {"FROM t WHERE id = 1 UNION ALL FROM t", 3},
      {"FROM t AS a, t AS b WHERE a.id = 1", 3},
      {"FROM u LEFT JOIN t ON id = k WHERE id IS NULL", 3},
      {"FROM t FULL JOIN u ON id = k WHERE id IS NULL", 3},
      {"FROM u ASOF JOIN t ON k >= id WHERE id = 1", 3},
      {"FROM t POSITIONAL JOIN u WHERE id = 1", 3},
      {"FROM t AS x(other), u WHERE id = 1", 3},
      {"FROM t, u WHERE u.id = 1", 3},
      {"FROM (FROM t ORDER BY id LIMIT 1) WHERE id = 2", 3},
      {"FROM (SELECT id + 1 AS id FROM t) AS t WHERE t.id = 2", 3},
      {"FROM t WHERE id = 1 USING SAMPLE 1 ROWS", 3},
      {"FROM t WHERE id = 1 UNION ALL FROM query_table('t')", 3}};
  for (const auto& [query, count] : files_read) EXPECT_EQ(plan(query).tasks.size(), count) << query;
}

}  // namespace
}  // namespace reble::test
