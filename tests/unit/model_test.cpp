#include "project/sql_files/header.h"
#include "project/sql_files/model_reader.h"
#include "support.h"

namespace reble::test {
namespace {

Model read(std::string_view sql, const std::string& file = "m.sql") {
  return ModelReader(shared_engine(), {}).read(sql, file);
}

std::string fingerprint(std::string_view sql) { return read(sql).version.fingerprint; }

using Edits = std::vector<std::pair<std::string, std::string>>;

TEST(Fingerprint, IgnoresLayoutCommentsAndTheCaseOfNames) {
  const Edits cosmetic{
      {"select a, b from t", "select\n    a,\n    b\nfrom t;\n"},
      {"select a from t", "-- Why.\nselect a /* and how */ from t -- so"},
      {"select a from t left join u using (k)", "SELECT a FROM t LEFT JOIN u USING (K)"},
      {"select a\nfrom t\n", "\xEF\xBB\xBFselect a\r\nfrom t\r\n"},
      {"select sum(x.a) s from t x where b", R"(select SUM(X.A) s from "T" X where B)"},
      {"with c as (from t) from c", "with C as (from t) from C"},
      {"select a::bigint n from t", "select a::BIGINT n from t"},
      {"-- key: a\nfrom t", "-- key: b\nfrom t"}};
  for (const auto& [before, after] : cosmetic)
    EXPECT_EQ(fingerprint(before), fingerprint(after)) << after;
}

TEST(Fingerprint, IgnoresTheFilesFolder) {
  const Model moved = read("from t", "models/marts/m.sql");
  EXPECT_EQ(moved.name, "m");
  EXPECT_EQ(moved.version.fingerprint, fingerprint("from t"));
}

TEST(Fingerprint, SeesEveryEditThatCanChangeTheTable) {
  const Edits real{{"select 'Red' c", "select 'red' c"},
                   {"select 'a b' c", "select 'a  b' c"},
                   {"select '-- x' c", "select '-- y' c"},
                   {"select j->>'Id' c from t", "select j->>'id' c from t"},
                   {"select {'Id': 1}::json c", "select {'id': 1}::json c"},
                   {"select 1 as Amount", "select 1 as amount"},
                   {"select 1.0 c", "select 1.00 c"},
                   {"select 9007199254740993 c", "select 9007199254740992 c"},
                   {"select a, b from t", "select b, a from t"},
                   {"from t order by a limit 1", "from t order by a desc limit 1"},
                   {"from t union from u", "from t union all from u"},
                   {"from 'Sales.csv'", "from 'sales.csv'"},
                   {"pivot t on a using sum(b)", "pivot t on b using sum(a)"},
                   {"-- kind: incremental\n-- key: id\nfrom t",
                    "-- kind: incremental\n-- key: id, day\nfrom t"}};
  for (const auto& [before, after] : real)
    EXPECT_NE(fingerprint(before), fingerprint(after)) << after;
}

TEST(Header, ReadsItsEntriesAndDropsRemarks) {
  const Declaration header = parse_header(
      "-- Prose without a colon\n\n-- model: daily (for finance)\n-- KIND: Incremental\n"
      "-- key: id, \"day\" (both needed)\n-- refresh: always\nselect 1",
      "m.sql");
  EXPECT_EQ(header.name, "daily");
  EXPECT_EQ(header.kind, ModelKind::Incremental);
  EXPECT_THAT(header.key, ElementsAre("id", "day"));
  EXPECT_TRUE(header.refresh_always);
}

TEST(Header, EndsWhereTheQueryStarts) {
  EXPECT_EQ(parse_header("select 1\n-- model: other", "m.sql").name, "m");
}

TEST(Header, AnEntryMayEndInAComment) {
  const Declaration header =
      parse_header("-- refresh: always -- it's random\n-- check: a <> ' -- ' -- why\n", "m.sql");
  EXPECT_TRUE(header.refresh_always);
  EXPECT_EQ(header.checks.at(0).sql, "a <> ' -- '");
}

TEST(Header, ACommentDoesNotEndIt) {
  for (const std::string comment : {"/* Licence\n-- kind: view\n*/\n", "/* a /* b */ c */ ",
                                    "# a\n", "// a\n", "/* a /* b */\n"}) {
    const Declaration header =
        parse_header("-- key: id\n" + comment + "-- unique: id\nfrom t", "m.sql");
    EXPECT_EQ(header.kind, ModelKind::Table) << comment;
    EXPECT_EQ(header.checks.size(), 1) << comment;
  }
}

TEST(Header, ANearMissIsAnErrorThatNamesWhatWasMeant) {
  const Edits slips{
      {"/* Orders.\n*/\n-- not_nul: id\n", "m.sql:3: not_nul is no header entry"},
      {"-- not_null: a,\n--   b\n", "m.sql:2: this line seems to belong"},
      {"-- warn check: a > 0\n--   AND b > 0\n", "m.sql:2: this line seems to belong"},
      {"-- uniqe: id\n", "did you mean unique?"},
      {"-- unqiue: id\n", "did you mean unique?"},
      {"-- ot_null: id\n", "did you mean not_null?"},
      {"-- modle: a\n", "did you mean model?"},
      {"-- keys: id\n", "did you mean key?"},
      {"-- partition by: day(ts)\n", "did you mean partition_by?"},
      {"-- Sorted by: id\n", "did you mean sort_by?"},
      {"-- Warn Refrences: a -> t\n", "did you mean references?"},
      {"-- wran not_null: a\n", "did you mean warn not_null?"},
      {"-- refresh: allways\n", "did you mean always?"},
      {"-- clock: ignored\n", "did you mean ignore?"},
      {"-- incremntal: never\n", "nearly the entry incremental"},
      {"-- incremental = never\n", "nearly the entry incremental"},
      {"-- not_null id\n", "not_null lacks its colon"},
      {"-- unique = id\n", "unique lacks its colon"},
      {"-- unique order_id\n", "unique lacks its colon"},
      {"-- not null id\n", "not_null lacks its colon"},
      {"-- references a -> t\n", "references lacks its colon"},
      {"-- check amount > 0\n", "check lacks its colon"},
      {"-- Model: Orders of the day\n", "a name with spaces"},
      {"select a\n-- check: a >= 0\n", "m.sql:2: this check entry stands below"},
      {"-- uniq: id\n", "did you mean unique?"},
      {"select id\n-- not_null: id\n", "m.sql:2: this not_null entry stands below"}};
  for (const auto& slip : slips)
    EXPECT_THAT([&] { refuse_header_slips(slip.first + "from t", "m.sql"); },
                fails(Exit::BadModel, slip.second))
        << slip.first;
}

TEST(Header, OrdinaryCommentsAreNoSlips) {
  for (const char* text :
       {"-- mode: fast\n-- find: all\n-- owner: sales,\n-- and finance\n",
        "-- not null: a\n-- or so", "-- sorted-by: a", "-- Refresh: nightly, at 3",
        "-- unique customers of the day", "-- Unique visitors", "-- Model: \"a b\"",
        "-- model: a b", "-- model: a (for b)", "-- check that a > b",
        "select 1\n-- unique: one for each day", "select '\n-- not_null: id\n'",
        "-- key: id\n/* -- unique: id */\n-- Why.\nselect 1\n-- uniqe: id", "/* never closed"})
    EXPECT_NO_THROW(refuse_header_slips(text, "m.sql")) << text;
}

TEST(Header, TakesYesAndNoForIncrementsAndOtherTextForARemark) {
  const std::map<std::string, std::optional<IncrementUse>> meanings{
      {"Never", IncrementUse::Never}, {"off", IncrementUse::Never}, {"false", IncrementUse::Never},
      {"TRUE", IncrementUse::Always}, {"auto", IncrementUse::Auto}, {"by day", std::nullopt}};
  for (const auto& [value, meaning] : meanings)
    EXPECT_EQ(read("-- incremental: " + value + "\nfrom t").incremental, meaning) << value;
}

TEST(Header, TakesAKeyInBrackets) {
  EXPECT_THAT(parse_header("-- key: [a, b]", "m.sql").key, ElementsAre("a", "b"));
  EXPECT_THAT(parse_header("-- key: (a, b)", "m.sql").key, ElementsAre("a", "b"));
}

TEST(ModelFile, EachFaultNamesItsLine) {
  const std::map<std::string, std::string> faults{
      {"-- A note\n-- kind: tabel\nselect 1", "m.sql:2: unknown kind 'tabel'"},
      {"-- kind: incremental\nselect 1", "m.sql:1: an incremental model needs a key"},
      {"\n-- model: _reble_state\nselect 1", "m.sql:2"},
      {"select 1;\n\nselect 2", "m.sql:3: a second statement"},
      {"select 1;\ndrop table t", "m.sql:2: a second statement"},
      {"\ndelete from t", "m.sql:2: this is not a read-only query"},
      {"select 1,\n  'open\nfrom t", "m.sql:2"},
      {"select 'ééééééééééééé',\n1 +\nfrom t", "m.sql:3"},
      {"-- Only a comment", "there is no query"},
      {"select 1,\n'caf\xE9'", "m.sql: line 2 is not UTF-8"}};
  for (const auto& fault : faults)
    EXPECT_THAT([&] { read(fault.first); }, fails(Exit::BadModel, fault.second)) << fault.first;
}

TEST(ModelFile, ASemicolonInTextOrACommentEndsNothing) {
  EXPECT_THAT(read("select ';' \"a;\", $$;$$ /* ; */ from t; -- ; select").facts.tables,
              ElementsAre(Strings{"t"}));
}

TEST(ModelFile, VolatileCallsAndFileReadsAreNoticed) {
  EXPECT_THAT(read("select RANDOM(), current_date from read_csv('a.csv')").facts.untracked,
              ElementsAre("current_date", "random()", "read_csv()"));
  EXPECT_THAT(read("select 'random()' from range(3)").facts.untracked, IsEmpty());
}

TEST(ModelFile, TheFinestClockCounts) {
  const std::map<std::string, ClockUse> uses{{"select 'now()', random()", ClockUse::None},
                                             {"select Current_Date - 7", ClockUse::Day},
                                             {"select today()", ClockUse::Day},
                                             {"select today(), now()::date", ClockUse::Instant},
                                             {"select localtimestamp", ClockUse::Instant},
                                             {"select age(born) from t", ClockUse::Instant},
                                             {"select age(a, b) from t", ClockUse::None}};
  for (const auto& [sql, use] : uses) EXPECT_EQ(read(sql).facts.clock, use) << sql;
}

TEST(ModelFile, FilesAreKnownByNameUnlessTheNameIsComputed) {
  const QueryFacts named =
      read("from 'a.csv', read_parquet(['b/*', 's3://c/d']), read_json('e', format = 'auto')")
          .facts;
  EXPECT_THAT(named.files, ElementsAre("a.csv", "b/*", "e", "s3://c/d"));
  EXPECT_THAT(named.unversioned, IsEmpty());
  EXPECT_THAT(read("from read_csv('a' || 1 || '.csv'), duckdb_settings()").facts.unversioned,
              ElementsAre("duckdb_settings()", "read_csv()"));
}

TEST(Fingerprint, MindsTheCaseOfAJsonKeyAfterAColumnThatIsNamedLikeATable) {
  const std::string from = " as v from (select doc::json as t from raw) t";
  EXPECT_NE(fingerprint("select t.Key" + from), fingerprint("select t.key" + from));
}

TEST(ModelFile, AFolderIsReadInOrderAndGivesTheErrorOfItsFirstBadFile) {
  const TempFolder folder;
  const auto read_all = [&] {
    return ModelReader(shared_engine(), {}).read_folder(folder.path(), folder.path());
  };
  const auto file = [&](size_t number) {
    return folder.path() / std::format("m{:02}.sql", number);
  };
  for (size_t i = 0; i < 40; ++i) write_file(file(i), std::format("from t{}", i / 2));
  const std::vector<Model> models = read_all();
  for (size_t i = 0; i < 40; ++i)
    EXPECT_THAT(models.at(i).facts.tables, ElementsAre(Strings{std::format("t{}", i / 2)}));

  // The second fails sooner, at its header.
  write_file(file(20), std::format("select {} from from", join(Strings(2000, "1"))));
  write_file(file(21), "-- kind: none\n");
  EXPECT_THAT(read_all, fails(Exit::BadModel, "m20.sql"));
}

TEST(ModelFile, TheParseCacheKeepsAFewEarlierTexts) {
  const TempFolder folder;
  const fs::path cache = folder.path() / "cache";
  const auto edit = [&](const std::string& sql) {
    write_file(folder.path() / "m.sql", sql);
    ModelReader(shared_engine(), cache).read_folder(folder.path(), folder.path());
  };
  edit("from apples");
  edit("from plums");
  Engine cannot_start({.settings = {{"no_such_setting", "1"}}});
  EXPECT_THAT(ModelReader(cannot_start, cache).read("from apples", "m.sql").facts.tables,
              ElementsAre(Strings{"apples"}));

  for (int i = 0; i < 20; ++i) edit("from pears_" + std::to_string(i));
  EXPECT_FALSE(read_file(cache).contains("apples"));
}

TEST(ModelFile, ADamagedParseCacheChangesNoAnswer) {
  const TempFolder folder;
  const fs::path cache = folder.path() / "cache";
  write_file(folder.path() / "m.sql", "from apples");
  const auto tables = [&] {
    ModelReader reader(shared_engine(), cache);
    return reader.read_folder(folder.path(), folder.path()).at(0).facts.tables;
  };
  EXPECT_THAT(tables(), ElementsAre(Strings{"apples"}));
  write_file(cache, replace_all(read_file(cache), "apples", "plums"));
  EXPECT_THAT(tables(), ElementsAre(Strings{"apples"}));
}

}  // namespace
}  // namespace reble::test
