#include "diff/table_diff.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/file_layout.h"
#include "engine/duckdb/projection.h"
#include "engine/duckdb_session.h"
#include "iceberg/avro.h"
#include "iceberg/change.h"
#include "support.h"

// Corners of the table specification, and of DuckDB's settings, that usual writers do not reach.
namespace reble::test {
namespace {

TEST(TableSpec, CountersAreNeverBehindWhatWasGivenOut) {
  const TableMetadata table = parse_metadata(R"({
    "format-version": 3, "location": "/t", "last-updated-ms": 1, "last-column-id": 1,
    "current-schema-id": 0, "next-row-id": 5,
    "schemas": [{"fields": [{"id": 7, "name": "n", "type": "long"}]}],
    "snapshots": [{"snapshot-id": 1, "sequence-number": 4, "timestamp-ms": 1,
                   "manifest-list": "/1", "first-row-id": 5, "added-rows": 10}]})");
  EXPECT_EQ(table.last_column_id, 7);
  EXPECT_EQ(table.last_sequence_number, 4);
  EXPECT_EQ(table.next_row_id, 15);
}

TEST(TableSpec, ARelativeWritePathStartsAtTheTable) {
  const Properties folders{{"files/", "s3://b/t/files"},
                           {"a/b:c", "s3://b/t/a/b:c"},
                           {"/files", "/files"},
                           {"file:/files", "file:/files"},
                           {"gs://c/files", "gs://c/files"}};
  for (const auto& [path, folder] : folders) {
    const TableMetadata table{
        .location = "s3://b/t/",
        .properties = {{"write.data.path", path}, {"write.metadata.path", path}}};
    EXPECT_EQ(table.data_folder(), folder);
    EXPECT_EQ(table.metadata_folder(), folder);
  }
}

TEST(TableSpec, ATransformOfSeveralColumnsIsKeptAndNeverTakenForOneOfTheFirst) {
  const PartitionSpec spec = spec_from_json(0, parse_json(R"([
    {"source-ids": [1, 2], "name": "both", "transform": "bucket[4]"},
    {"source-id": 1, "source-ids": [1], "name": "one", "transform": "bucket[4]"}])"));
  EXPECT_EQ(spec.fields[0].transform.op, Transform::Op::Other);
  EXPECT_EQ(to_json(spec).at("fields").dump(),
            R"([{"source-ids":[1,2],"field-id":1000,"name":"both","transform":"bucket[4]"},)"
            R"({"source-id":1,"field-id":1001,"name":"one","transform":"bucket[4]"}])");
}

TEST(TableSpec, AnExistingFileDoesNotInheritALaterSequenceNumber) {
  const Json schema = parse_json(R"({"type": "record", "fields": [{"field-id": 0, "type": "int"},
    {"field-id": 2, "type": {"type": "record", "fields": [{"field-id": 100, "type": "string"}]}}]})");
  const std::string bytes = avro::write_container(schema, {}, 1, [](avro::Encoder& out, size_t) {
    out.integer(0);
    out.bytes("old.parquet");
  });
  const TableMetadata table{.specs = {{}}};
  EXPECT_EQ(parse_manifest(bytes, {}, table).at(0).sequence_number, 0);
  EXPECT_THAT(
      [&] { parse_manifest(bytes, {.sequence_number = 9, .min_sequence_number = 2}, table); },
      fails(Exit::Failure, "old.parquet has no sequence number"));
}

TEST(TableSpec, ASchemaThatCouldNotBeLoadedAgainIsNotAdded) {
  Type type{.kind = Kind::Int};
  for (int level = 0; level < 100; ++level) type = list_of(type);
  const auto add = [&] { return apply_updates({}, {AddSchema{{.fields = {{.type = type}}}}}, 0); };
  EXPECT_EQ(add().schemas.size(), 1U);
  type = list_of(type);
  EXPECT_THAT([&] { add(); }, fails(Exit::Failure, "100 levels"));
}

TEST(TableSpec, AStructsFieldsTakeTheSameKindOfDefaultAsTheStruct) {
  const Field x{
      .id = 2, .name = "x", .type = {.kind = Kind::Int}, .initial_default = 1, .write_default = 2};
  const Field point{
      .type = {.fields = {x}}, .initial_default = Json::object(), .write_default = Json::object()};
  const Json row = duck::Connection(shared_engine().database())
                       .rows(std::format("SELECT {}, {}", duck::initial_default_sql(point),
                                         duck::default_sql(point.type, point.write_default)))[0];
  EXPECT_EQ(row.dump(), R"([{"x":1},{"x":2}])");
}

TEST(TableSpec, AColumnOfTheTypeUnknownIsNullWhateverAFileHolds) {
  TestWarehouse lake;
  Schema schema = lake.append("t", "SELECT 1 AS id, 2 AS later").schema();
  schema.fields[1].type = {.kind = Kind::Unknown};
  lake.update("t", {AddSchema{schema}, SetCurrentSchema{kLastAdded}});
  EXPECT_THAT(lake.rows("t"), ElementsAre("1, NULL"));
}

TEST(TableSpec, ANameMappingPrefersItsOwnSpelling) {
  std::vector<duck::FileField> columns{{.name = "ID"}, {.name = "id"}, {.name = "TOWN"}};
  duck::apply_name_mapping(columns, parse_json(R"([{"field-id": 1, "names": ["id"]},
                                                   {"field-id": 2, "names": ["town"]}])"));
  EXPECT_THAT((std::array{columns[0].id, columns[1].id, columns[2].id}), ElementsAre(-1, 1, 2));
}

TEST(TableSpec, AnOversizedDeletionVectorIsRefusedUnread) {
  TestWarehouse lake;
  Scan scan = plan_scan(lake.storage, lake.append("t", "SELECT 1 AS id"));
  scan.deletes = {{.file = {.content = Content::PositionDeletes,
                            .path = "/absent.puffin",
                            .format = "PUFFIN",
                            .content_size = int64_t{257} << 20}}};
  scan.tasks[0].deletes = {0};
  EXPECT_THAT([&] { DuckDbSession(lake.engine, lake.storage).bind({"t"}, scan); },
              fails(Exit::Failure, "absent.puffin: its deletion vector is over the limit"));
}

TEST(EngineSettings, ChangeNeitherWhatIsReadNorWhatDiffers) {
  TestWarehouse lake;
  lake.append("old", "SELECT 1 AS id, 'a' AS code");
  const TableState before = lake.append("old", "SELECT 2, 'b'");
  const TableState after = lake.append("new", "FROM (VALUES (1, 'A'), (2, 'b')) AS v(id, code)");
  Engine engine({.temp_directory = lake.folder.path(),
                 .settings = {{"default_collation", "nocase"}, {"default_order", "desc"}}});
  for (const int64_t in_step_from : {0, 100}) {
    EXPECT_EQ(diff_table(engine, lake.storage, before, after,
                         {.key = {"id"}, .in_step_from_rows = in_step_from})
                  .changed,
              1);
    EXPECT_EQ(
        diff_table(engine, lake.storage, before, after, {.in_step_from_rows = in_step_from}).added,
        1);
  }
  EXPECT_EQ(DuckDbSession(engine, lake.storage).rows("SELECT 'a' = 'A'")[0][0], true);
}

TEST(EngineErrors, OfTheQueryItselfSendNobodyThroughTheInputs) {
  TestWarehouse lake;
  const Scan scan = plan_scan(lake.storage, lake.append("t", "SELECT 1 AS id"));
  DuckDbSession session(lake.engine, lake.storage);
  session.bind({"t"}, scan);
  // A search for damage would now blame this file.
  write_file(lake.storage.engine_path(scan.tasks[0].file.path), "not what it was");
  EXPECT_THAT([&] { session.rows("SELECT error('too few orders')"); },
              fails(Exit::Failure, "too few orders"));
}

}  // namespace
}  // namespace reble::test
