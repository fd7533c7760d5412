#include "iceberg/change.h"
#include "iceberg/schema_evolution.h"
#include "support.h"

namespace reble::test {
namespace {

constexpr std::string_view kMetadata = R"({
  "format-version": 2, "table-uuid": "5b1d0c3e-7a42-4f0b-9c55-0e6f1a2b3c4d", "location": "/lake/t",
  "last-sequence-number": 2, "last-updated-ms": 2000, "last-column-id": 4,
  "current-schema-id": 0,
  "schemas": [{"type": "struct", "schema-id": 0, "identifier-field-ids": [1], "fields": [
    {"id": 1, "name": "id", "required": true, "type": "int", "doc": "Never reused."},
    {"id": 2, "name": "shape", "required": false, "type": "geometry"},
    {"id": 3, "name": "tags", "required": false,
     "type": {"type": "list", "element-id": 4, "element": "string", "element-required": true}}]}],
  "default-spec-id": 0, "last-partition-id": 1000,
  "partition-specs": [{"spec-id": 0, "fields": [
    {"source-id": 1, "field-id": 1000, "name": "id_bucket", "transform": "bucket[8]"}]}],
  "default-sort-order-id": 1,
  "sort-orders": [{"order-id": 1, "fields": [
    {"source-id": 1, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}]}],
  "properties": {"owner": "finance"},
  "current-snapshot-id": 9007199254740993,
  "snapshots": [
    {"snapshot-id": 11, "sequence-number": 1, "timestamp-ms": 1000, "manifest-list": "/lake/1",
     "summary": {"operation": "append"}, "schema-id": 0},
    {"snapshot-id": 9007199254740993, "parent-snapshot-id": 11, "sequence-number": 2,
     "timestamp-ms": 2000, "manifest-list": "/lake/2", "summary": {"operation": "delete"}}],
  "refs": {"main": {"snapshot-id": 9007199254740993, "type": "branch", "min-snapshots-to-keep": 3},
           "audit": {"snapshot-id": 11, "type": "tag", "max-ref-age-ms": 5}},
  "snapshot-log": [{"timestamp-ms": 1000, "snapshot-id": 11},
                   {"timestamp-ms": 2000, "snapshot-id": 9007199254740993}],
  "metadata-log": [{"timestamp-ms": 1000, "metadata-file": "/lake/1.json"}],
  "statistics": [{"snapshot-id": 11, "statistics-path": "/lake/stats"}],
  "x-vendor": {"kept": [1, null]}})";
constexpr int64_t kHead = 9007199254740993;

TableMetadata sample() { return parse_metadata(kMetadata); }

TEST(Metadata, IsWrittenBackWholeWithMembersThatWeDoNotKnow) {
  const auto written = nlohmann::json::parse(dump_json(to_json(sample())));
  EXPECT_EQ(nlohmann::json::diff(nlohmann::json::parse(kMetadata), written).dump(), "[]");
}

TEST(Metadata, AnUpdateKeepsMembersThatWeDoNotKnow) {
  const Json updated = to_json(apply_updates(sample(), {RemoveProperties{{"owner"}}}, 3000));
  EXPECT_EQ(updated.at("properties").dump(), "{}");
  EXPECT_EQ(updated.at("x-vendor").dump(), R"({"kept":[1,null]})");
}

TEST(Metadata, TheOldestFormGetsItsDefaults) {
  const TableMetadata table = parse_metadata(R"({
    "format-version": 1, "location": "/t", "last-updated-ms": 1, "last-column-id": 1,
    "schema": {"type": "struct",
               "fields": [{"id": 1, "name": "n", "required": false, "type": "long"}]},
    "partition-spec": [{"source-id": 1, "name": "n", "transform": "identity"}],
    "current-snapshot-id": -1})");
  EXPECT_EQ(table.head(kMain), std::nullopt);
  EXPECT_EQ(table.spec(0).fields.at(0).id, kFirstPartitionFieldId);
  EXPECT_EQ(to_json(table).at("schema").at("fields").size(), 1U);
}

TEST(Metadata, UnsoundContentIsRefused) {
  const std::map<std::string, std::string> faults{
      {R"({"format-version": 4})", "version 4"},
      {R"({"current-schema-id": 8})", "schema"},
      {R"({"current-snapshot-id": 11})", "disagree"},
      {R"({"refs": {"audit": {"snapshot-id": 12}}})", "missing snapshot 12"},
      {R"({"location": null})", "location"},
      {R"({"last-sequence-number": 2.5})", "whole number"},
      {R"({"refs": {"default": {"snapshot-id": 1e99, "type": "tag"}}})", "whole number"},
      {R"({"last-column-id": "four"})", "not Iceberg table metadata"}};
  for (const auto& [patch, message] : faults) {
    Json json = parse_json(kMetadata);
    json.merge_patch(parse_json(patch));
    EXPECT_THAT([&] { parse_metadata(dump_json(json)); }, fails(Exit::Failure, message)) << patch;
  }
  EXPECT_THAT([] { parse_metadata(kMetadata.substr(0, 500)); }, fails(Exit::Failure));
}

TEST(Requirements, EachHoldsOnlyForTheTableAsItIs) {
  const TableMetadata table = sample();
  const std::vector<std::pair<Requirement, Requirement>> met_and_unmet{
      {AssertUuid{table.uuid}, AssertUuid{"other"}},
      {AssertRef{kMain, kHead}, AssertRef{kMain, 11}},
      {AssertRef{"absent", {}}, AssertRef{"audit", {}}},
      {AssertRef{"audit", 11}, AssertRef{"absent", 11}},
      {AssertLastColumnId{4}, AssertLastColumnId{3}},
      {AssertLastPartitionId{1000}, AssertLastPartitionId{999}},
      {AssertCurrentSchema{0}, AssertCurrentSchema{1}},
      {AssertDefaultSpec{0}, AssertDefaultSpec{1}},
      {AssertDefaultSortOrder{1}, AssertDefaultSortOrder{0}}};
  for (const auto& [met, unmet] : met_and_unmet) {
    SCOPED_TRACE(met.index());
    EXPECT_EQ(find_conflict(&table, {.requirements = {met}}), std::nullopt);
    EXPECT_NE(find_conflict(&table, {.requirements = {met, unmet}}), std::nullopt);
  }
}

TEST(Requirements, OnlyAMissingTableCanBeCreated) {
  const TableMetadata table = sample();
  EXPECT_EQ(find_conflict(nullptr, {.requirements = {AssertCreate{}}}), std::nullopt);
  EXPECT_NE(find_conflict(&table, {.requirements = {AssertCreate{}}}), std::nullopt);
  EXPECT_NE(find_conflict(nullptr, {}), std::nullopt);
}

TEST(Requirements, ASnapshotWithAUsedSequenceNumberConflicts) {
  const TableMetadata table = sample();
  EXPECT_NE(find_conflict(&table, {.updates = {AddSnapshot{{.id = 3, .sequence_number = 2}}}}),
            std::nullopt);
  EXPECT_EQ(find_conflict(&table, {.updates = {AddSnapshot{{.id = 3, .sequence_number = 3}}}}),
            std::nullopt);
}

TEST(Updates, AnAddedSchemaIsNotCurrentAndIsStoredOnce) {
  const AddSchema add{{.fields = {{.id = 9, .name = "n", .type = {.kind = Kind::Long}}}}};
  const TableMetadata added = apply_updates(sample(), {add}, 0);
  EXPECT_EQ(added.current_schema_id, 0);
  EXPECT_EQ(added.last_column_id, 9);
  const TableMetadata switched = apply_updates(added, {add, SetCurrentSchema{kLastAdded}}, 0);
  EXPECT_EQ(switched.schemas.size(), 2U);
  EXPECT_EQ(switched.current_schema_id, 1);
}

TEST(Updates, OnlyMainIsLoggedAndNeverBackwardsInTime) {
  const TableMetadata table =
      apply_updates(sample(), {SetRef{"side", {11}}, SetRef{kMain, {11}}}, 5);
  ASSERT_EQ(table.snapshot_log.size(), 3U);
  EXPECT_EQ(table.snapshot_log.back().snapshot_id, 11);
  EXPECT_GE(table.snapshot_log.back().timestamp_ms, 2000);
}

TEST(Updates, RemovingASnapshotRemovesWhatPointsAtIt) {
  const TableMetadata table = apply_updates(sample(), {RemoveSnapshots{{11}}}, 0);
  EXPECT_EQ(table.head("audit"), std::nullopt);
  EXPECT_EQ(table.head(kMain), kHead);
  EXPECT_EQ(table.snapshot_log.size(), 1U);
}

TEST(Updates, ThoseThatWouldBreakTheTableAreRefused) {
  EXPECT_THAT([] { apply_updates(sample(), {RemoveRef{kMain}}, 0); }, fails(Exit::Failure, "main"));
  EXPECT_THAT([] { apply_updates(sample(), {SetRef{"b", {12}}}, 0); }, fails(Exit::Failure, "12"));
  EXPECT_THAT([] { apply_updates(sample(), {SetCurrentSchema{7}}, 0); }, fails(Exit::Failure, "7"));
}

Field column(const std::string& name, std::string_view type = "int") {
  return {.name = name, .type = parse_primitive(type)};
}

Field record(const std::string& name, Fields fields) {
  return {.name = name, .type = {.fields = std::move(fields)}};
}

Schema evolve(const Schema& base, Fields columns, int last_column_id) {
  const std::array earlier{&base};
  return assign_field_ids(std::move(columns), earlier, last_column_id);
}

// Parents before their children.
std::vector<int> ids(const Schema& schema) {
  std::vector<int> found;
  for_each_field(schema.fields, [&](const Field& field) { found.push_back(field.id); });
  return found;
}

TEST(FieldIds, ANewTableIsNumberedLevelByLevel) {
  EXPECT_THAT(ids(assign_field_ids({record("s", {column("x")}), column("n")}, {}, 0)),
              ElementsAre(1, 3, 2));
}

TEST(FieldIds, SurviveMovingRecasingAndWidening) {
  const Schema base = assign_field_ids({column("a"), record("s", {column("x")})}, {}, 0);
  EXPECT_THAT(
      ids(evolve(base, {record("s", {column("y"), column("x", "long")}), column("A", "long")}, 3)),
      ElementsAre(2, 4, 3, 1));
}

TEST(FieldIds, AreNewForANarrowedOrUnrelatedType) {
  const Schema base = assign_field_ids({column("a", "long"), column("b")}, {}, 0);
  EXPECT_THAT(ids(evolve(base, {column("a"), column("b", "string")}, 2)), ElementsAre(3, 4));
}

TEST(FieldIds, AreNeverTakenFromAnotherBranchOrADroppedColumn) {
  const Schema base = assign_field_ids({column("a"), column("b")}, {}, 0);
  EXPECT_THAT(ids(evolve(base, {column("a"), column("c")}, 7)), ElementsAre(1, 8));
}

TEST(FieldIds, AreKeptFromTheBranchsEarlierDraft) {
  const Schema base = assign_field_ids({column("a")}, {}, 0);
  const Schema draft = evolve(base, {column("a"), column("b")}, 1);
  const std::array earlier{&base, &draft};
  EXPECT_THAT(ids(assign_field_ids({column("b"), column("a")}, earlier, 2)), ElementsAre(2, 1));
}

}  // namespace
}  // namespace reble::test
