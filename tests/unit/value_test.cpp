#include "iceberg/value.h"

#include <cmath>

#include "base/unicode.h"
#include "iceberg/bounds.h"
#include "support.h"

namespace reble::test {
namespace {

using namespace std::string_literals;

struct Spelling {
  std::string type;
  std::string text;
  std::string hex;
};

TEST(Values, HaveOneTextAndOneBinaryForm) {
  const std::vector<Spelling> spellings{
      {"boolean", "true", "01"},
      {"int", "-2147483648", "00000080"},
      {"long", "9007199254740993", "0100000000002000"},
      {"float", "0.1", "cdcccc3d"},
      {"double", "-2.5", "00000000000004c0"},
      {"decimal(9,2)", "0.00", "00"},
      {"decimal(9,2)", "-0.01", "ff"},
      {"decimal(9,2)", "1.28", "0080"},
      {"decimal(9,2)", "-1.28", "80"},
      {"decimal(9,2)", "-1.29", "ff7f"},
      {"decimal(38,0)", std::string(38, '9'), "4b3b4ca85a86c47a098a223fffffffff"},
      {"date", "1969-12-31", "ffffffff"},
      {"date", "0001-01-01", "c606f5ff"},
      {"date", "2000-02-29", "082b0000"},
      {"time", "00:00:01.000001", "41420f0000000000"},
      {"timestamp", "1969-12-31T23:59:59.999999", "ffffffffffffffff"},
      {"timestamptz", "1970-01-01T00:00:01+00:00", "40420f0000000000"},
      {"timestamp_ns", "1969-12-31T23:59:59.999999999", "ffffffffffffffff"},
      {"string", "né", "6ec3a9"},
      {"uuid", "00112233-4455-6677-8899-aabbccddeeff", "00112233445566778899aabbccddeeff"},
      {"binary", "00ff", "00ff"}};
  for (const auto& [name, text, hex] : spellings) {
    SCOPED_TRACE(text);
    const Type type = parse_primitive(name);
    const Value value = from_text(type, text);
    ASSERT_TRUE(holds_type(value, type));
    EXPECT_EQ(to_hex(to_bytes(type, value)), hex);
    EXPECT_EQ(to_text(type, from_bytes(type, from_hex(hex).value_or(""))), text);
  }
}

TEST(Values, TextIsNeverRoundedToFit) {
  const std::vector<Spelling> misfits{{"int", "2147483648"},
                                      {"long", "1.5"},
                                      {"decimal(4,2)", "1.234"},
                                      {"decimal(4,2)", "100"},
                                      {"decimal(4,2)", "."},
                                      {"date", "1900-02-29"},
                                      {"time", "24:00:00"},
                                      {"timestamp", "2024-01-01T00:00:00.0000001"},
                                      {"timestamp", "2024-01-01T00:00:00+01:00"},
                                      {"timestamp_ns", "2300-01-01T00:00:00"},
                                      {"uuid", "0011"}};
  for (const Spelling& misfit : misfits)
    EXPECT_TRUE(is_null(from_text(parse_primitive(misfit.type), misfit.text))) << misfit.text;
}

TEST(Values, AnOffsetIsConvertedToUtc) {
  const Type type{.kind = Kind::TimestampTz};
  EXPECT_EQ(to_text(type, from_text(type, "1970-01-01 02:00:00+05:30")),
            "1969-12-31T20:30:00+00:00");
}

TEST(Values, BytesWrittenBeforeAWideningKeepTheirMeaning) {
  EXPECT_EQ(std::get<int64_t>(from_bytes({.kind = Kind::Long}, "\xFD\xFF\xFF\xFF")), -3);
  EXPECT_EQ(std::get<double>(from_bytes({.kind = Kind::Double}, "\0\0\xC0\x3F"s)), 1.5);
  EXPECT_TRUE(is_null(from_bytes({.kind = Kind::Long}, "abc")));
}

TEST(Values, AnIntegerSumIsStoredExactly) {
  TestWarehouse lake;
  const TableState sums = lake.append("sums",
                                      "select sum(n) total, 18446744073709551615::ubigint top "
                                      "from (values (9007199254740992), (1)) t(n)");
  EXPECT_EQ(sums.schema().fields[0].type.text(), "decimal(38, 0)");
  EXPECT_EQ(sums.schema().fields[1].type.text(), "decimal(20, 0)");
  EXPECT_THAT(lake.rows(sums), ElementsAre("9007199254740993, 18446744073709551615"));
}

ColumnStats bounds(Kind kind, const Value& lowest, const Value& highest, size_t length = 3) {
  ColumnStats stats;
  set_bounds(stats, {.kind = kind}, lowest, highest, length);
  return stats;
}

TEST(Bounds, ACutUpperBoundIsRoundedUp) {
  const ColumnStats cut = bounds(Kind::String, "apple"s, "melon"s);
  EXPECT_EQ(cut.lower, "app");
  EXPECT_EQ(cut.upper, "mem");
  EXPECT_EQ(bounds(Kind::String, "a"s, "fig"s).upper, "fig");
}

TEST(Bounds, StringsAreCutBetweenCharacters) {
  const ColumnStats cut = bounds(Kind::String, "abé-1"s, "abé-2"s);
  EXPECT_EQ(cut.lower, "abé");
  EXPECT_EQ(cut.upper, "abê");
}

TEST(Bounds, RoundingUpSkipsSurrogatesAndCarries) {
  EXPECT_EQ(bounds(Kind::String, "a"s, "ab\uD7FFz"s).upper, "ab\uE000");
  EXPECT_EQ(bounds(Kind::String, "a"s, "ab\U0010FFFFz"s).upper, "ac");
  EXPECT_EQ(bounds(Kind::Binary, "\1"s, "\1\xFF\xFF\1"s).upper, "\2");
}

TEST(Bounds, AnUpperBoundThatCannotBeRoundedUpIsLeftOut) {
  EXPECT_EQ(bounds(Kind::String, "a"s, "\U0010FFFFz"s, 1).upper, std::nullopt);
  EXPECT_EQ(bounds(Kind::Binary, "a"s, "\xFF\1"s, 1).upper, std::nullopt);
}

TEST(Bounds, NanIsNeverABoundAndZeroCoversBothSigns) {
  EXPECT_EQ(bounds(Kind::Double, 1.0, std::nan("")).upper, std::nullopt);
  const ColumnStats zero = bounds(Kind::Float, 0.0, -0.0);
  EXPECT_EQ(zero.lower, "\0\0\0\x80"s);
  EXPECT_EQ(zero.upper, "\0\0\0\0"s);
}

TEST(Unicode, EveryEditorsEncodingGivesTheSameText) {
  for (const std::string& bytes :
       {"é\n😀"s, "\xEF\xBB\xBFé\r\n😀"s, "é\r😀"s, "\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"s,
        "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\0"s}) {
    EXPECT_EQ(decode_text(bytes), "é\n😀") << to_hex(bytes);
  }
}

TEST(Unicode, BytesThatAreNotTextNameTheirLine) {
  for (const std::string& bad :
       {"\xE9"s, "\x80"s, "\xC0\xAF"s, "\xE2\x82"s, "\xED\xA0\x80"s, "\xF4\x90\x80\x80"s, "\0"s}) {
    EXPECT_THAT([&] { decode_text("ok\n" + bad); }, fails(Exit::Failure, "line 2")) << to_hex(bad);
  }
}

TEST(Unicode, BrokenUtf16IsRefused) {
  EXPECT_THAT([] { decode_text("\xFF\xFEx"); }, fails(Exit::Failure, "UTF-16"));
  EXPECT_THAT([] { decode_text("\xFF\xFE\x3D\xD8"); }, fails(Exit::Failure, "line 1"));
}

TEST(Unicode, CodePointsAtEachLengthsEdgeRoundTrip) {
  for (const char32_t code_point :
       {U'\x7F', U'\x80', U'\u07FF', U'\u0800', U'\uFFFF', U'\U00010000', U'\U0010FFFF'}) {
    std::string text;
    append_utf8(text, code_point);
    std::string_view rest = text;
    EXPECT_EQ(take_code_point(rest), code_point);
    EXPECT_THAT(rest, IsEmpty());
  }
}

}  // namespace
}  // namespace reble::test
