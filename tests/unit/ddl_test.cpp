#include <format>
#include <random>

#include "migrations/ddl/render.h"
#include "migrations/ddl/script.h"
#include "support.h"

namespace reble::test {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

ddl::Script parse(const std::string& text) { return ddl::parse_script(text, "r.sql"); }

std::string rendered(const std::string& text) {
  Strings statements;
  for (const Statement& statement : parse(text).upgrade)
    statements.push_back(ddl::render(statement));
  return replace_all(join(statements, "; "), "ALTER TABLE t ", "");
}

TEST(Ddl, ReadsSparksSpellings) {
  for (const auto& [change, meaning] :
       Pairs{{"add columns (a INTEGER first, s.b varchar(9) comment 'it''s' after c)",
              R"(ADD COLUMN a int FIRST; ADD COLUMN s.b string COMMENT 'it\'s' AFTER c)"},
             {"add column if not exists m map<string, array<decimal(9,2) not null>>",
              "ADD COLUMN IF NOT EXISTS m map<string, array<decimal(9, 2) NOT NULL>>"},
             {"add column w struct<a timestamp, b: timestamp without time zone>",
              "ADD COLUMN w struct<a: timestamp, b: timestamp_ntz>"},
             {"drop columns if exists a, `b c`",
              "DROP COLUMN IF EXISTS a; DROP COLUMN IF EXISTS `b c`"},
             {"change a set data type long drop not null",
              "ALTER COLUMN a TYPE bigint; ALTER COLUMN a DROP NOT NULL"},
             {"replace partition field days(ts) with bucket(id, 8) as shard",
              "DROP PARTITION FIELD day(ts); ADD PARTITION FIELD bucket(8, id) AS shard"},
             {"add partition field truncate(2, `1`)", "ADD PARTITION FIELD truncate(2, `1`)"},
             {"write ordered by a desc, b nulls last",
              "WRITE LOCALLY ORDERED BY a desc, b nulls last; "
              "SET TBLPROPERTIES ('write.distribution-mode' = 'range')"},
             {"set tblproperties (a.b = TRUE, 'c' 7, 'd' = \"Ada\")",
              "SET TBLPROPERTIES ('a.b' = 'true', 'c' = '7', 'd' = 'Ada')"}})
    EXPECT_EQ(rendered("alter table t " + change), meaning);
}

TEST(Ddl, ATableMadeFromAQueryHasNoRendering) {
  EXPECT_THROW(rendered("create table c as select 1 as a"), Error);
}

TEST(Ddl, HandsExpressionsToDuckDbWithTheirMeaning) {
  for (const auto& [spark, duck] :
       Pairs{{"`a b` = 'x;  --y' /* c */ - -1", R"("a b" = 'x;  --y' - -1)"},
             {R"('it''s' || r'\d')", R"('it''s' || '\d')"},
             {R"('C:\tmp\new' || '\' || '\d')", R"('C:\tmp\new' || '\' || '\d')"},
             {R"(e'a\\b\';''')", R"(e'a\\b\';''')"},
             {"1 /* a /* b */ or true -- */", "1"},
             {"X'ff'", "unhex('ff')"}})
    EXPECT_EQ(
        std::get<ChangeRows>(parse("delete from t where " + spark).upgrade.at(0).action).condition,
        duck);
}

TEST(Ddl, NamesTheLineAndColumnOfAnError) {
  for (const auto& [text, message] : Pairs{
           {"\nalter table t\n  add column a strng", "3:16: expected a type, and found strng"},
           {"alter table `é` add colum a int", "1:17: expected a change"},
           {"drop table a\ndrop table b", "2:1: expected ';'"},
           {"drop table a purge", "1:14: a revision never deletes files"},
           {"create table t (a int", "1:22: expected ',' or ')', and found the end"},
           {"create table t select 1", "1:16: expected '(' and the columns"},
           {"create table t (a decimal(39))", "1:26: a decimal has 1 to 38 digits"},
           {"create table t (a fixed(0))", "1:25: a length is at least 1"},
           {"create table t (a int default 1)", "1:23: column defaults are not supported"},
           {"alter table t add partition field bucket(a)", "1:35: this is not a transform"},
           {"alter table t set tblproperties (a = Ada)", "1:38: expected a value in quotes"},
           {"update t set a = 'x", "1:18: this quote is not closed"},
           {R"(comment on table t is '\d')", "1:24: this is not an escape"},
           {R"(update t set a = 'it\'s')", "1:24: this quote is not closed"},
           {R"(update t set a = 'it\'s' || 'that\'s')", "1:34: this backslash is outside"},
           {"drop table a; /* b /* c */", "1:15: this comment is not closed"},
           {"update t set a = \"b\"", "1:18: double quotes mean"},
           {"update t set a = $$b  c$$", "1:18: a string cannot be put between dollar signs"},
           {"update t set a = 1) or (true", "1:19: this bracket was never opened"},
           {"delete from t where", "1:20: expected an expression"},
           {"drop table a; /* b", "1:15: this comment is not closed"},
           {"-- upgrade\n", "1:1: the upgrade has no statements"},
           {"-- upgrade\ndrop table a;\n-- upgrade\n", "3:1: a second upgrade"},
           {"delete from t where a\n-- downgrade\nor b;", "3:1: the statement before this section"},
           {"drop table a;\n-- downgrade: never\ndrop table b;", "3:1: the heading says"}})
    EXPECT_THAT([&] { parse(text); }, fails(Exit::Failure, "r.sql:" + message)) << text;
}

TEST(Ddl, ADowngradeNeverSlipsIntoTheUpgrade) {
  const auto under = [](const std::string& heading) {
    return parse("drop table a;\n" + heading + "\ndrop table b;");
  };
  for (const char* heading : {"-- downgrade", "--- DOWNGRADE: ---", "/* downgrade */"})
    EXPECT_EQ(under(heading).downgrade.size(), 1) << heading;
  for (const char* heading : {"-- down", "-- Rollback script", "-- downgade", "-- +migrate Down",
                              "-- 2. downgrade", "/* undo */", "-- downgrade for the table above"})
    EXPECT_THAT([&] { under(heading); }, fails(Exit::Failure, "r.sql:2:1: this comment looks like"))
        << heading;
  for (const char* remark : {"-- downstream jobs", "-- nobody wants to roll this back"})
    EXPECT_EQ(under(remark).upgrade.size(), 2) << remark;
  EXPECT_EQ(parse("-- undo 0003\ndrop table a;\n-- downgrade: never").upgrade.size(), 1);
  EXPECT_EQ(parse("drop table a;\n-- downgrade\n").downgrade_kind, ddl::Script::Downgrade::Derived);
}

TEST(Ddl, WhatIsCommentedOutIsNeitherStatementNorHeading) {
  for (const char* middle : {"/* off: /* why */\ndelete from t;\n-- */", "/* -- downgrade */",
                             "-- -- downgrade", "/*\n-- downgrade\ndrop table c;\n*/",
                             "/*\n-- downgrade: never\n*/", "/* /* downgrade */ */"}) {
    const ddl::Script script = parse(std::format("drop table a;\n{}\ndrop table b;", middle));
    EXPECT_EQ(script.upgrade.size(), 2) << middle;
    EXPECT_EQ(script.downgrade_kind, ddl::Script::Downgrade::Derived) << middle;
  }
  const ddl::Script quoted = parse("insert into t values ('\\', '\n-- downgrade\n'); drop table b");
  EXPECT_EQ(quoted.upgrade.size(), 2);
  EXPECT_EQ(parse("drop table a;\n/* -- downgrade -- */\ndrop table b;").downgrade.size(), 1);
  EXPECT_EQ(parse("drop table a;\n---- downgrade\ndrop table b;").downgrade.size(), 1);
  EXPECT_THAT([&] { parse("drop table a;\n-- downgrade -- of a\ndrop table b;"); },
              fails(Exit::Failure, "this comment looks like"));
}

class RandomFields {
 public:
  explicit RandomFields(unsigned seed) : random_(seed) {}

  std::string text() {
    static const Strings pieces{"a", "if", "column", "NOT", "first", "comment", "r",
                                "7", " ",  "`",      "'",   "\"",    "\\",      "\n",
                                ";", "--", ">",      "é",   "/*",    "."};
    std::string joined = pieces[random_() % pieces.size()];
    while (random_() % 3 == 0) joined += pieces[random_() % pieces.size()];
    return joined;
  }

  Field field(int depth = 0) {
    return {.name = text(), .type = type(depth), .required = random_() % 2 == 0, .doc = text()};
  }

 private:
  Type type(int depth) {
    static const Strings names{"long", "timestamp", "timestamptz", "timestamp_ns", "decimal(9, 2)",
                               "uuid", "fixed[4]",  "time",        "binary",       "float"};
    switch (depth < 3 ? random_() % 6 : 5) {
      case 0: return list_of(type(depth + 1));
      case 1: return map_of(type(3), type(depth + 1));
      case 2: return {.fields = {field(depth + 1), field(depth + 1)}};
      default: return parse_primitive(names[random_() % names.size()]);
    }
  }

  std::mt19937 random_;
};

template <typename Kind>
Kind read_back(const Strings& table, const Kind& action) {
  const std::string text = ddl::render({table, action});
  const Statement parsed = parse(text).upgrade.at(0);
  EXPECT_EQ(parsed.table, table) << text;
  EXPECT_EQ(ddl::render(parsed), text);
  return std::get<Kind>(parsed.action);
}

TEST(Ddl, WhatIsRenderedIsReadBackTheSame) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomFields random(seed);
    const Strings name{random.text(), random.text()};
    const LayoutTerm term{random.text(),
                          Transform::parse(seed % 2 == 0 ? "bucket[3]" : "identity")};
    const CreateTable create{{random.field(), random.field()},
                             {{term, random.text()}},
                             {{random.text(), random.text()}},
                             random.text()};
    const CreateTable created = read_back(name, create);
    EXPECT_TRUE(created.columns == create.columns);
    EXPECT_EQ(created.properties, create.properties);
    EXPECT_EQ(created.location, create.location);
    EXPECT_EQ(created.partition_by.at(0).term.column, term.column);

    const AddColumn add{name, random.field(), {.after = random.text()}};
    EXPECT_TRUE(read_back(name, add).field == add.field);
    EXPECT_EQ(read_back(name, DropColumn{name}).path, name);
    EXPECT_EQ(read_back(name, RenameColumn{name, name[0]}).name, name[0]);
    EXPECT_EQ(read_back(name, SetComment{name, name[0]}).doc, name[0]);
    EXPECT_EQ(read_back(name, SetIdentifier{{name}}).paths.at(0), name);
    EXPECT_EQ(read_back(name, SetWriteOrder{{term}}).terms.at(0).column, term.column);
    EXPECT_EQ(read_back(name, RemoveProperties{name}).keys, name);
  }
}

}  // namespace
}  // namespace reble::test
