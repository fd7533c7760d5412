#include "unit_tests/test_values.h"

#include "engine/duckdb_session.h"
#include "query/fixed_clock.h"
#include "query/parse.h"
#include "query/print.h"
#include "support.h"
#include "unit_tests/csv_fixture.h"

namespace reble::test {
namespace {

std::string normal_text(const char* type, const char* text) {
  const auto value = normal_value(parse_primitive(type), text);
  return value ? dump_json(*value) : "misfit";
}

TEST(TestValues, AValueIsReadExactlyOrNotAtAll) {
  const std::vector<std::array<const char*, 3>> cases{
      {"long", "+12.00", "12"},
      {"long", "1.5e3", "1500"},
      {"long", "1.5", "misfit"},
      {"long", "1_000", "misfit"},
      {"long", "", "misfit"},
      {"long", "e", "misfit"},
      {"long", "9223372036854775808", "misfit"},
      {"int", "2147483648", "misfit"},
      {"decimal(5, 2)", "125e-1", R"("12.50")"},
      {"decimal(5, 2)", "1.234", "misfit"},
      {"decimal(5, 2)", "1234", "misfit"},
      {"decimal(5, 2)", "1,5", "misfit"},
      {"double", "0.1", "0.1"},
      {"double", "-.inf", R"("-Infinity")"},
      {"double", "9007199254740993", "misfit"},
      {"double", "1e999", "misfit"},
      {"float", "0.1", "0.1"},
      {"boolean", "TRUE", "true"},
      {"boolean", "2", "misfit"},
      {"date", "2025-03-01 00:00:00", R"("2025-03-01")"},
      {"date", "2025-03-01 10:00:00", "misfit"},
      {"date", "01/03/2025", "misfit"},
      {"date", "2025-02-30", "misfit"},
      {"timestamp", "2025-03-01T10:00:00Z", R"("2025-03-01T10:00:00")"},
      {"timestamp", "2025-03-01 10:00:00+02", "misfit"},
      {"timestamptz", "2025-03-01 10:00:00+02", R"("2025-03-01T08:00:00+00:00")"},
      {"string", " 007 ", R"(" 007 ")"},
      {"binary", "zz", "misfit"}};
  for (const auto& [type, text, normal] : cases)
    EXPECT_EQ(normal_text(type, text), normal) << type << " " << text;
}

TEST(TestValues, ValuesWithoutAColumnHaveTheTypesOfLiterals) {
  const auto type_of = [](const Strings& texts, bool is_quoted = false) {
    std::vector<WrittenValue> values(1);
    for (const std::string& text : texts) values.push_back({text, "", is_quoted});
    return type_of_values(values).text();
  };
  EXPECT_EQ(type_of({"1", "-2"}), "long");
  EXPECT_EQ(type_of({"1", "2.25"}), "decimal(18, 2)");
  EXPECT_EQ(type_of({"1.5e+30"}), "double");
  EXPECT_EQ(type_of({"1", "007"}), "string");
  EXPECT_EQ(type_of({"1"}, true), "string");
  EXPECT_EQ(type_of({"no"}), "string");
  EXPECT_EQ(type_of({"2025-03-01"}, true), "date");
  EXPECT_EQ(type_of({"2025-03-01", "2025-03-01 10:00:00"}), "timestamp");
  EXPECT_EQ(type_of({}), "unknown");
}

Strings csv_cells(std::string_view text) {
  Fixture fixture;
  read_csv_fixture(text, "a.csv", 1, fixture);
  Strings cells;
  for (const WrittenValues& row : fixture.rows) {
    for (const auto& [name, written] : row)
      cells.push_back(std::format("{} {}={}", written.place, name, dump_json(written.value)));
  }
  return cells;
}

TEST(CsvFixture, KeepsNullApartFromEmptyTextAndKnowsEachLine) {
  EXPECT_THAT(csv_cells("a,b\n,\"\"\n\n\"x,\n\"\"y\", z\n1,2"),
              ElementsAre("a.csv:2 a=null", R"(a.csv:2 b="")", R"(a.csv:4 a="x,\n\"y")",
                          R"(a.csv:4 b=" z")", R"(a.csv:6 a="1")", R"(a.csv:6 b="2")"));
  EXPECT_THAT(csv_cells("a , b\n1 , \" z\"\n"),
              ElementsAre(R"(a.csv:2 a="1")", R"(a.csv:2 b=" z")"));
}

TEST(CsvFixture, RefusesWhatItWouldMisread) {
  EXPECT_THAT([] { csv_cells("a,b\n1\n"); }, fails(Exit::Failure, "a.csv:2: the row has 1 value"));
  EXPECT_THAT([] { csv_cells("a;b,c\n"); },
              fails(Exit::Failure, "more than one kind of separator"));
  EXPECT_THAT([] { csv_cells("a\n\"1\n"); }, fails(Exit::Failure, "a.csv:2: a quote is never"));
  EXPECT_THAT([] { csv_cells("\n"); }, fails(Exit::Failure, "no header"));
}

std::string fixed_sql(const std::string& sql, const std::set<std::string>& columns = {}) {
  return to_sql(with_fixed_clock(*parse_query(shared_engine(), sql, "a.sql").root,
                                 "2020-03-10T14:30:00+00:00", columns));
}

TEST(FixedClock, EachReadingKeepsItsTypeAndGetsTheInstant) {
  const std::string instant = "2020-03-10 14:30:00+00";
  const Properties cases{{"today()", "2020-03-10"},
                         {"current_date", "2020-03-10"},
                         {"CURRENT_DATE()", "2020-03-10"},
                         {"now()", instant},
                         {"main.now()", instant},
                         {"current_timestamp", instant},
                         {"get_current_timestamp()", instant},
                         {"transaction_timestamp()", instant},
                         {"pg_postmaster_start_time()", instant},
                         {"pg_conf_load_time()", instant},
                         {"current_time", "14:30:00+00"},
                         {"get_current_time()", "14:30:00+00"},
                         {"localtime", "14:30:00"},
                         {"current_localtime()", "14:30:00"},
                         {"localtimestamp", "2020-03-10 14:30:00"},
                         {"current_localtimestamp()", "2020-03-10 14:30:00"},
                         {"ago(interval 1 day)", "2020-03-09 14:30:00+00"},
                         {"age(born)", "2 months 9 days"},
                         {"born.age(timestamp '2019-01-01')", "1 year"},
                         {"(select max(current_date) from range(2))", "2020-03-10"}};
  LocalStorage storage;
  DuckDbSession session(shared_engine(), storage);
  for (const auto& [call, value] : cases) {
    const std::string sql = std::format(
        "select typeof({0}), ({0})::varchar from (select timestamp '2020-01-01' as born)", call);
    EXPECT_EQ(session.rows(fixed_sql(sql))[0], Json::array({session.rows(sql)[0][0], value}))
        << call;
  }
}

TEST(FixedClock, AColumnHidesAKeyword) {
  EXPECT_THAT(fixed_sql("select localtime from t", {"localtime"}), Not(HasSubstr("2020")));
  EXPECT_THAT(fixed_sql(R"(select localtime from (select 1 as "localtime"))"),
              Not(HasSubstr("2020")));
  EXPECT_THAT(fixed_sql(R"(select current_date as "current_date")"), HasSubstr("2020"));
}

}  // namespace
}  // namespace reble::test
