#include <format>

#include "diff/table_diff.h"
#include "engine/data_writer.h"
#include "iceberg/compression.h"
#include "iceberg/delete_index.h"
#include "iceberg/positions.h"
#include "iceberg/transform.h"
#include "support.h"

namespace reble::test {
namespace {

ManifestEntry delete_entry(Content content, int64_t sequence_number, int spec_id,
                           std::vector<Value> partition) {
  return {.sequence_number = sequence_number,
          .file = {.content = content,
                   .spec_id = spec_id,
                   .partition = std::move(partition),
                   .equality_ids = {1}}};
}

TEST(DeleteScope, FollowsSequenceNumbersAndPartitions) {
  const TableMetadata table{.specs = {{},
                                      {.id = 1, .fields = {{.source_id = 1}}},
                                      {.id = 2, .fields = {{.source_id = 2}}}}};
  const Value north = std::string("north");
  const std::vector deletes{delete_entry(Content::PositionDeletes, 5, 1, {north}),
                            delete_entry(Content::EqualityDeletes, 5, 1, {north}),
                            delete_entry(Content::EqualityDeletes, 5, 0, {}),
                            delete_entry(Content::EqualityDeletes, 9, 2, {north}),
                            delete_entry(Content::EqualityDeletes, 9, 1, {Value()})};
  const DeleteIndex index(deletes, table);
  const DataFile file{.path = "a", .spec_id = 1, .partition = {north}};
  EXPECT_THAT(index.applying_to(file, 4), testing::UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(index.applying_to(file, 5), ElementsAre(0));
  EXPECT_THAT(index.applying_to(file, 6), IsEmpty());
  EXPECT_THAT(index.applying_to({.path = "b", .spec_id = 1, .partition = {Value()}}, 6),
              ElementsAre(4));
}

TEST(DeleteScope, AVectorSupersedesPositionFilesForItsOwnDataFileOnly) {
  std::vector deletes{delete_entry(Content::PositionDeletes, 2, 0, {}),
                      delete_entry(Content::PositionDeletes, 3, 0, {})};
  DataFile& vector = deletes[1].file;
  vector.format = "PUFFIN";
  vector.referenced_data_file = "a";
  vector.content_offset = vector.content_size = 4;
  const DeleteIndex index(deletes, {.specs = {{}}});
  EXPECT_THAT(index.applying_to({.path = "a"}, 1), ElementsAre(1));
  EXPECT_THAT(index.applying_to({.path = "b"}, 1), ElementsAre(0));
}

TEST(DeletionVector, IsReadWholeOrRefused) {
  // One bitmap, under the key 0, with an array container that holds 1 and 3.
  const std::string body = from_hex(
                               "d1d33964"
                               "0100000000000000"
                               "00000000"
                               "3a300000"
                               "01000000"
                               "00000100"
                               "10000000"
                               "01000300")
                               .value();
  const std::string blob =
      from_hex(std::format("{:08x}{}{:08x}", body.size(), to_hex(body), crc32_of(body))).value();
  std::array<bool, 5> kept{};
  Positions::from_deletion_vector(blob).mark_kept(std::vector<int64_t>{0, 1, 3, 4, 1}, kept);
  EXPECT_THAT(kept, ElementsAre(true, false, false, true, false));
  for (size_t at = 0; at < blob.size(); ++at) {
    std::string damaged = blob;
    damaged[at] ^= 4;
    EXPECT_THAT([&] { Positions::from_deletion_vector(damaged); },
                fails(Exit::Failure, "deletion vector"));
    EXPECT_THAT([&] { Positions::from_deletion_vector(blob.substr(0, at)); },
                fails(Exit::Failure, "deletion vector"));
  }
}

// The expected hashes are those of the specification's appendix B.
TEST(Transforms, BucketsHashAsTheSpecificationSays) {
  const auto hash = [](const char* type_name, const char* text) {
    const Type type = parse_primitive(type_name);
    return std::get<int64_t>(
        apply_transform(Transform::parse("bucket[2147483647]"), type, from_text(type, text)));
  };
  EXPECT_EQ(hash("int", "34"), 2017239379);
  EXPECT_EQ(hash("decimal(4, 2)", "14.20"), -500754589 & INT32_MAX);
  EXPECT_EQ(hash("date", "2017-11-16"), -653330422 & INT32_MAX);
  EXPECT_EQ(hash("timestamp_ns", "2017-11-16T22:31:08.000001001"), -1207196810 & INT32_MAX);
  EXPECT_EQ(hash("string", "iceberg"), 1210000089);
  EXPECT_EQ(hash("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7"), 1488055340);
}

class EqualityDeletes : public testing::Test {
 protected:
  // Commits a file of the query's rows, whose columns are these of the table's, as deletes.
  void delete_rows(const Fields& columns, int64_t key_id, const std::string& query) {
    const TablePtr table = lake.table("t");
    DuckDbSession session(lake.engine, lake.storage);
    const Schema schema{.fields = columns};
    auto files =
        write_data_files(session, session.stage({query, "deletes"}), {table->metadata, schema});
    files[0].content = Content::EqualityDeletes;
    files[0].equality_ids = {key_id};
    commit_with_retry(lake.direct(), [&](Transaction& transaction) {
      const SnapshotRequest request{.parent_id = table->metadata.head(kMain),
                                    .files = files,
                                    .schema_id = table->metadata.current_schema_id};
      transaction.move_branch(*table, kMain, transaction.add_snapshot(*table, request).id);
    });
  }

  Fields fields() { return lake.state("t").schema().fields; }

  TestWarehouse lake;
};

TEST_F(EqualityDeletes, MatchNullsSpareLaterRowsAndOutliveTheirColumn) {
  lake.append("t", "FROM (VALUES (1, 'a'), (2, NULL), (3, 'c')) AS v(id, code)");
  delete_rows({fields()[1]}, 2, "FROM (VALUES ('a'), (NULL))");
  lake.append("t", "SELECT 4, 'a'");
  EXPECT_THAT(lake.rows("t"), ElementsAre("3, c", "4, a"));
  lake.update("t", {AddSchema{{.fields = {fields()[0]}}}, SetCurrentSchema{kLastAdded}});
  EXPECT_THAT(lake.rows("t"), ElementsAre("3", "4"));
}

TEST_F(EqualityDeletes, CompareStringsExactlyWhateverTheCollation) {
  lake.append("t", "FROM (VALUES ('a'), ('A')) AS v(code)");
  delete_rows(fields(), 1, "SELECT 'a'");
  Engine engine(
      {.temp_directory = lake.folder.path(), .settings = {{"default_collation", "nocase"}}});
  DuckDbSession session(engine, lake.storage);
  session.bind({"t"}, plan_scan(lake.storage, lake.state("t")));
  EXPECT_EQ(Json(session.rows("FROM t")).dump(), R"([["A"]])");
}

TEST_F(EqualityDeletes, MayUseAFieldOfAStruct) {
  lake.append("t", "SELECT i AS id, {x: i * 10, y: 'k'} AS place FROM range(3) AS r(i)");
  delete_rows({fields()[1]}, fields()[1].type.fields[0].id, "SELECT {x: 10, y: 'other'}");
  EXPECT_THAT(lake.rows("t"), ElementsAre(testing::StartsWith("0,"), testing::StartsWith("2,")));
}

TEST_F(EqualityDeletes, ThatLackTheirKeyColumnAreRefused) {
  lake.append("t", "SELECT 1 AS id, NULL::VARCHAR AS code");
  delete_rows({fields()[0]}, 2, "SELECT 1");
  EXPECT_THAT([&] { lake.rows("t"); }, fails(Exit::Failure, "lacks the field 2"));
}

TEST_F(EqualityDeletes, MakeTheDiffReadAFileThatItWouldOtherwiseSkip) {
  const TableState first = lake.append("t", "SELECT i AS id FROM range(5) AS r(i)");
  delete_rows(fields(), 1, "SELECT 3");
  const TableState second = lake.state("t");
  const TableDiff removal = diff_table(lake.engine, lake.storage, first, second, {.key = {"id"}});
  EXPECT_EQ(std::tuple(removal.added, removal.removed, removal.rows_after), std::tuple(0, 1, 4));

  const TableState third = lake.append("t", "SELECT 7");
  const TableDiff addition = diff_table(lake.engine, lake.storage, second, third, {.key = {"id"}});
  EXPECT_EQ(std::tuple(addition.added, addition.removed, addition.rows_after), std::tuple(1, 0, 5));
}

TEST(SharedFiles, AreNotOpenedByTheDiff) {
  TestWarehouse lake;
  const TableState before = lake.append("t", "SELECT i AS id FROM range(5) AS r(i)");
  const TableState after = lake.append("t", "SELECT 7");
  lake.storage.remove(plan_scan(lake.storage, before).tasks[0].file.path);
  const TableDiff diff = diff_table(lake.engine, lake.storage, before, after, {.key = {"id"}});
  EXPECT_EQ(std::tuple(diff.added, diff.removed, diff.changed, diff.rows_after),
            std::tuple(1, 0, 0, 6));
}

TEST(ManyCommits, KeepTheManifestsAndTheMetadataLogBounded) {
  TestWarehouse lake;
  lake.create_empty("t", "SELECT 1 AS id");
  lake.update(
      "t", {SetFormatVersion{3}, SetProperties{{{"commit.manifest.min-count-to-merge", "10"},
                                                {"write.metadata.previous-versions-max", "5"}}}});
  for (int i = 0; i < 60; ++i) {
    const TablePtr table = lake.table("t");
    const std::vector<DataFile> files{{.path = std::to_string(i), .record_count = 2}};
    commit_with_retry(lake.direct(), [&](Transaction& transaction) {
      transaction.move_branch(
          *table, kMain,
          transaction
              .add_snapshot(*table, {.parent_id = table->metadata.head(kMain), .files = files})
              .id);
    });
  }
  const TableState state = lake.state("t");
  EXPECT_LE(read_manifest_list(lake.storage, *state.snapshot()).size(), 10);
  EXPECT_EQ(state.table->metadata.metadata_log.size(), 5);
  // Merging keeps each file's sequence number and row ids, on which deletes and lineage rest.
  std::set<int64_t> row_ids;
  for (const ScanTask& task : plan_scan(lake.storage, state).tasks) {
    const int64_t commit = std::stoi(task.file.path) + 1;
    EXPECT_EQ(task.sequence_number, commit);
    EXPECT_EQ(task.file.first_row_id, state.table->metadata.snapshots[commit - 1].first_row_id);
    row_ids.insert(task.file.first_row_id.value_or(-1));
  }
  EXPECT_EQ(row_ids.size(), 60);
}

}  // namespace
}  // namespace reble::test
