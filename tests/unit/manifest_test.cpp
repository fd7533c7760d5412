#include "iceberg/manifest.h"

#include "iceberg/avro.h"
#include "iceberg/change.h"
#include "support.h"

namespace reble::test {
namespace {

using namespace std::string_literals;

TEST(Avro, IntegersAreZigZagEncoded) {
  const std::map<int64_t, std::string> encodings{{0, "00"},
                                                 {-1, "01"},
                                                 {-64, "7f"},
                                                 {64, "8001"},
                                                 {INT64_MAX, "feffffffffffffffff01"},
                                                 {INT64_MIN, "ffffffffffffffffff01"}};
  for (const auto& [number, hex] : encodings) {
    avro::Encoder out;
    out.integer(number);
    EXPECT_EQ(to_hex(out.output()), hex);
    EXPECT_EQ(avro::Decoder(out.output()).integer(), number);
  }
}

TEST(Avro, ImpossibleLengthsAreRefused) {
  for (const std::string& bytes : {"\x80"s, "\x06xy"s, "\x01"s, std::string(11, '\xFF')})
    EXPECT_THAT([&] { avro::Decoder(bytes).bytes(); }, fails(Exit::Failure)) << to_hex(bytes);
}

TEST(Avro, AContainerOfManyBlocksKeepsItsHeaderAndRecords) {
  Strings written;
  for (int i = 0; i < 300; ++i) written.push_back(std::string(10'000, 'x') + std::to_string(i));
  const std::string file =
      avro::write_container("string", {{"note", "kept"}}, written.size(),
                            [&](avro::Encoder& out, size_t i) { out.bytes(written[i]); });
  const avro::Container container(file);
  Strings read;
  container.for_each_record(
      [&](avro::Decoder& in, const avro::Node& /*type*/) { read.emplace_back(in.bytes()); });
  EXPECT_EQ(container.header("note"), "kept");
  EXPECT_TRUE(read == written);
}

// The parameter is the table's format version.
class Manifests : public testing::TestWithParam<int> {
 protected:
  static TableMetadata partitioned_table() {
    const Schema schema{
        .fields = {{.id = 1, .name = "town", .type = {.kind = Kind::String}},
                   {.id = 2, .name = "seen", .type = {.kind = Kind::Timestamp}},
                   {.id = 3, .name = "fee", .type = parse_primitive("decimal(9,2)")}}};
    const PartitionSpec spec{.fields = {{1, 1000, "1st town"},
                                        {2, 1001, "seen_day", Transform::parse("day")},
                                        {3, 1002, "fee"}}};
    return apply_updates({}, {SetFormatVersion{GetParam()}, AddSchema{schema}, AddSpec{spec}}, 0);
  }

  static ManifestEntry entry(const std::string& path, Status status, std::vector<Value> partition) {
    return {.status = status,
            .snapshot_id = status == Status::Added ? 70 : 60,
            .sequence_number = sequence(2),
            .file_sequence_number = sequence(2),
            .file = {.path = path,
                     .partition = std::move(partition),
                     .record_count = 5,
                     .size_bytes = 5'000'000'000,
                     .columns = {{.id = 1, .values = 5, .nulls = 0, .lower = "", .upper = "z"},
                                 {.id = 3, .bytes = 40}},
                     .split_offsets = {4, 900}}};
  }

  static int64_t sequence(int64_t number) { return GetParam() == 1 ? 0 : number; }

  // Returns the manifest as its list describes it.
  ManifestFile write() {
    const ManifestFile manifest =
        write_manifest(storage, folder.path() / "manifest.avro", table, snapshot, entries);
    write_manifest_list(storage, GetParam(), snapshot, {&manifest, 1});
    return read_manifest_list(storage, snapshot).at(0);
  }

  TempFolder folder;
  LocalStorage storage;
  TableMetadata table = partitioned_table();
  Snapshot snapshot{
      .id = 70, .sequence_number = sequence(7), .manifest_list = folder.path() / "list.avro"};
  std::vector<ManifestEntry> entries{
      entry("new", Status::Added, {"bern"s, int64_t{-1}, Int128{-129}}),
      entry("gone", Status::Deleted, {"cork"s, int64_t{0}, Int128{0}}),
      entry("old", Status::Existing, {Value(), int64_t{9}, Int128{300}})};
};

TEST_P(Manifests, LiveFilesReadBackAsWritten) {
  const auto read = read_manifest(storage, write(), table);
  ASSERT_EQ(read.size(), 2U);
  EXPECT_TRUE(read[0].file.partition == entries[0].file.partition);
  EXPECT_TRUE(read[1].file.partition == entries[2].file.partition);
  const DataFile& file = read[0].file;
  EXPECT_EQ(file.path, "new");
  EXPECT_EQ(file.record_count, 5);
  EXPECT_EQ(file.size_bytes, 5'000'000'000);
  EXPECT_THAT(file.split_offsets, ElementsAre(4, 900));
  ASSERT_EQ(file.columns.size(), 2U);
  EXPECT_EQ(file.stats(1)->nulls, 0);
  EXPECT_EQ(file.stats(1)->lower, "");
  EXPECT_EQ(file.stats(1)->upper, "z");
  EXPECT_EQ(file.stats(3)->bytes, 40);
  EXPECT_EQ(file.stats(3)->nulls, std::nullopt);
}

TEST_P(Manifests, OnlyNewFilesInheritTheSequenceNumber) {
  const auto read = read_manifest(storage, write(), table);
  EXPECT_EQ(read.at(0).sequence_number, sequence(7));
  EXPECT_EQ(read.at(1).sequence_number, sequence(2));
  EXPECT_EQ(read.at(1).snapshot_id, 60);
}

TEST_P(Manifests, TheListCountsFilesAndSummarisesPartitions) {
  const ManifestFile manifest = write();
  EXPECT_EQ(manifest.length, std::ssize(read_file(manifest.path)));
  EXPECT_EQ(manifest.live_files(), 2);
  EXPECT_EQ(manifest.live_rows(), 10);
  EXPECT_EQ(manifest.min_sequence_number, sequence(2));
  ASSERT_EQ(manifest.partitions.size(), 3U);
  EXPECT_TRUE(manifest.partitions[0].has_null);
  EXPECT_EQ(manifest.partitions[0].lower, "bern");
  EXPECT_FALSE(manifest.partitions[1].has_null);
  EXPECT_EQ(manifest.partitions[1].lower, "\xFF\xFF\xFF\xFF");
  EXPECT_EQ(manifest.partitions[2].upper, "\x01\x2C");
}

TEST_P(Manifests, AFileCutAtAnyByteIsRefused) {
  const ManifestFile manifest = write();
  const std::string bytes = read_file(manifest.path);
  for (size_t length = 0; length < bytes.size(); ++length) {
    ASSERT_THAT([&] { parse_manifest(bytes.substr(0, length), manifest, table); },
                fails(Exit::Failure))
        << length;
  }
}

TEST_P(Manifests, ADamagedListIsNamed) {
  write_file(snapshot.manifest_list, "not Avro");
  EXPECT_THAT([&] { read_manifest_list(storage, snapshot); }, fails(Exit::Failure, "list.avro"));
}

INSTANTIATE_TEST_SUITE_P(FormatVersion, Manifests, testing::Values(1, 2, 3),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace reble::test
