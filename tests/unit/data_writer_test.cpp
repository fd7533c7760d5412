#include "engine/data_writer.h"

#include <format>

#include "engine/duckdb/database.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/sql_text.h"
#include "support.h"

namespace reble::test {
namespace {

// A file that is written a second time has its first version removed.
struct WatchedStorage : LocalStorage {
  bool remove(const std::string& location) override {
    ++removals;
    return LocalStorage::remove(location);
  }
  void remove_folder(const std::string& location) override {
    ++removals;
    LocalStorage::remove_folder(location);
  }

  std::atomic<int> removals = 0;
};

class DataWriter : public testing::Test {
 protected:
  // About two of the row groups of `rows`.
  static constexpr int64_t kFileBytes = 2'500'000;
  static constexpr int64_t kRows = 900'000;

  DataWriter() {
    // From a file, so that several threads write.
    lake.append("rows", std::format("select i as id, hash(i)::hugeint // 2 as noise, i % 2 as odd "
                                    "from range({}) t(i)",
                                    kRows));
    session.bind_table({"rows"}, lake.state("rows"), {});
  }

  std::vector<DataFile> write(const std::string& query, const PartitionSpec& spec = {},
                              int64_t expected_bytes = 0) {
    const Relation source = session.stage({query, "test"});
    Schema schema{.fields = source.columns};
    for (const auto& [position, column] : std::views::enumerate(schema.fields))
      column.id = static_cast<int>(position) + 1;
    TableMetadata table = lake.table("rows")->metadata;
    table.properties["write.target-file-size-bytes"] = std::to_string(kFileBytes);
    return session.write(source, {table, schema, expected_bytes, spec, SortOrder()});
  }

  Json of_file(const std::string& values, const DataFile& file) {
    return session.rows(std::format("SELECT {} FROM read_parquet({}, hive_partitioning = false)",
                                    values, sql::path(storage.engine_path(file.path))))[0];
  }

  TestWarehouse lake;
  WatchedStorage storage;
  DuckDbSession session{lake.engine, storage};
};

TEST_F(DataWriter, FillsFileAfterFileInOrderAndWritesEachOnce) {
  const auto files = write(
      "select id, noise::bigint as noise, if(id % 10 = 0, null, id // 1000) as gaps from rows");

  EXPECT_GT(files.size(), 2);
  EXPECT_EQ(storage.removals, 0);
  int64_t first = 0;
  for (const DataFile& file : files) {
    const Json found = of_file(
        std::format(
            "count(*), count(*) FILTER (id <> {} + file_row_number), count(*) - count(gaps)",
            first),
        file);
    EXPECT_EQ(found, Json({file.record_count, 0, file.columns.at(2).nulls.value_or(-1)}));
    EXPECT_EQ(file.size_bytes, fs::file_size(storage.engine_path(file.path)));
    EXPECT_LE(file.size_bytes, kFileBytes * 5 / 4);
    const Type number{.kind = Kind::Long};
    EXPECT_EQ(file.columns.at(0).lower, to_bytes(number, first));
    first += file.record_count;
    EXPECT_EQ(file.columns.at(0).upper, to_bytes(number, first - 1));
  }
  EXPECT_EQ(first, kRows);
}

TEST_F(DataWriter, FillsTheFilesOfEachPartitionOnce) {
  const PartitionSpec by_odd = spec_from_json(
      1, parse_json(R"([{"source-id": 3, "name": "odd", "transform": "identity"}])"));

  const auto files = write("select id, noise::bigint as noise, odd from rows", by_odd);

  EXPECT_GT(files.size(), 2);
  EXPECT_EQ(storage.removals, 0);
  int64_t total = 0;
  for (const DataFile& file : files) {
    const int64_t odd = std::get<int64_t>(file.partition.at(0));
    const Json found = of_file("count(*), min(odd), max(odd), sum(id)::bigint", file);
    total += found[3].get<int64_t>();
    EXPECT_EQ(found, Json({file.record_count, odd, odd, found[3]}));
  }
  EXPECT_EQ(total, kRows * (kRows - 1) / 2);
}

TEST_F(DataWriter, FillsFilesOnceWithRowsThatNeedNoOrder) {
  const auto files = write("select id, noise::bigint as noise from rows", {}, kFileBytes * 4);

  EXPECT_GT(files.size(), 2);
  EXPECT_EQ(storage.removals, 0);
  int64_t total = 0;
  for (const DataFile& file : files) total += of_file("sum(id)::bigint", file)[0].get<int64_t>();
  EXPECT_EQ(total, kRows * (kRows - 1) / 2);
}

TEST_F(DataWriter, ChecksTheValuesOfLaterFilesAndThenLeavesNone) {
  const Strings before = lake.folder.files();
  const auto with_last = [&](std::string_view value) {
    return [&, value] {
      write(
          std::format("select noise::bigint as noise, if(id < {}, date '2024-01-01', {}) as day "
                      "from rows",
                      kRows - 1, value));
    };
  };
  EXPECT_THAT(with_last("date 'infinity'"), fails(Exit::Failure, "Iceberg cannot store"));
  EXPECT_THAT(with_last("error('the last row')"), fails(Exit::Failure, "the last row"));
  EXPECT_EQ(lake.folder.files(), before);
}

TEST_F(DataWriter, KnowsTheFootersOfItsFilesAsDuckDbReadsThem) {
  const std::string path = storage.engine_path(
      write("select true as a, 1 as b, 1::bigint as c, 1::float as d, null::double as e, "
            "1::decimal(4, 1) as f, 1::hugeint as g, current_date as h, now() as i, "
            "now()::timestamp as j, 'x' as \"K k\", 1::tinyint as l from range(3)")
          .at(0)
          .path);
  const std::string nested = storage.engine_path(write("select [1] as a").at(0).path);

  Engine other({});
  duck::Connection reader(other.database());
  duck::group_by_layout(reader, {path});
  duck::Footers& known = session.connection().footers();
  ASSERT_TRUE(known.layouts.find(path));
  EXPECT_EQ(*known.layouts.find(path).value_or(nullptr),
            *reader.footers().layouts.find(path).value_or(nullptr));
  EXPECT_EQ(known.row_counts.find(path), 3);
  EXPECT_FALSE(known.layouts.find(nested));
}

}  // namespace
}  // namespace reble::test
