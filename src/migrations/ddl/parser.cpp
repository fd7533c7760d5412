#include "migrations/ddl/parser.h"

#include <format>

#include "migrations/ddl/merge_parser.h"
#include "migrations/ddl/types.h"

namespace reble::ddl {
namespace {

constexpr const char* kDistribution = "write.distribution-mode";
constexpr size_t kMaxStatements = 5000;

class Parser {
 public:
  explicit Parser(Cursor& cursor) : in_(cursor), start_(cursor.peek().start) {}

  Statements parse() {
    if (in_.accept("ALTER TABLE")) {
      alter_table();
    } else if (in_.accept("CREATE TABLE")) {
      create_table();
    } else if (in_.accept("DROP TABLE")) {
      drop_table();
    } else if (in_.accept("INSERT INTO")) {
      in_.accept("TABLE");
      table();
      add(inserted_rows());
    } else if (in_.accept("INSERT OVERWRITE")) {
      overwrite();
    } else if (in_.accept("MERGE INTO")) {
      table();
      add(parse_merge(in_, table_.back()));
    } else if (in_.accept("UPDATE")) {
      change_rows(true);
    } else if (in_.accept("DELETE FROM")) {
      change_rows(false);
    } else if (in_.accept("COMMENT ON TABLE")) {
      table();
      in_.expect("IS");
      add(SetProperties{{{"comment", in_.string("a comment")}}});
    } else {
      throw in_.expected(
          "CREATE TABLE, ALTER TABLE, DROP TABLE, INSERT INTO, INSERT OVERWRITE, MERGE INTO, "
          "UPDATE or DELETE FROM",
          in_.sees("CREATE OR") || in_.sees("REPLACE")
              ? "to replace a table's rows, write INSERT OVERWRITE; to replace the table, DROP it "
                "first"
              : "");
    }
    return std::move(statements_);
  }

 private:
  void add(Action action) {
    statements_.push_back({table_, std::move(action), in_.place(start_)});
    check_statement_count(statements_.size(), in_);
  }
  void table() { table_ = in_.dotted_name("a table's name"); }

  // Errors about a column point at it.
  ColumnPath column() {
    start_ = in_.peek().start;
    return in_.dotted_name("a column's name");
  }

  // "a, b" or "(a, b)"
  template <typename Read>
  void list(Read read) {
    const bool bracketed = in_.accept("(");
    do {
      read();
    } while (in_.accept(","));
    if (bracketed && !in_.accept(")")) throw in_.expected("',' or ')'");
  }

  std::string property_key() {
    if (in_.peek().kind == Token::Kind::String) return in_.take().text;
    return join(in_.dotted_name("a property's name in quotes"), ".");
  }

  std::string property_value() {
    const bool is_bare = in_.sees("TRUE") || in_.sees("FALSE") || sees_number<int64_t>();
    return is_bare ? lower(in_.take().text) : in_.string("a value");
  }

  template <typename Number>
  [[nodiscard]] bool sees_number() const {
    return in_.peek().kind == Token::Kind::Word && parse_number<Number>(in_.peek().text);
  }

  Properties properties() {
    Properties values;
    list([&] {
      const std::string key = property_key();
      in_.accept("=");
      values[key] = property_value();
    });
    return values;
  }

  LayoutTerm term() {
    const Cursor start = in_;
    LayoutTerm parsed{.column = join(in_.dotted_name("a column or a transform"), ".")};
    if (!in_.accept("(")) return parsed;
    std::string name = lower(parsed.column);
    if (name.ends_with('s')) name.pop_back();
    if (name == "date") name = "day";
    if (name == "date_hour") name = "hour";
    int arguments = 0;
    parsed.column.clear();
    do {
      if (++arguments <= 2 && sees_number<int>()) {
        name = std::format("{}[{}]", name, in_.number("a number"));
      } else if (parsed.column.empty()) {
        parsed.column = join(in_.dotted_name("a column"), ".");
      } else {
        throw in_.expected("a number");
      }
    } while (in_.accept(","));
    in_.expect(")");
    parsed.transform = Transform::parse(name);
    if (parsed.transform.op >= Transform::Op::Void || parsed.column.empty()) {
      throw start.error("this is not a transform",
                        "write year(c), month(c), day(c), hour(c), bucket(N, c) or truncate(N, c)");
    }
    return parsed;
  }

  NamedTerm named_term() {
    NamedTerm field{term()};
    if (in_.accept("AS")) field.name = in_.name("the partition field's name");
    return field;
  }

  Position position() {
    if (in_.accept("FIRST")) return {.first = true};
    return {.after = in_.accept("AFTER") ? in_.dotted_name("a column's name").back() : ""};
  }

  void create_table() {
    CreateTable create{.if_not_exists = in_.accept("IF NOT EXISTS")};
    table();
    if (in_.sees("(")) {
      list([&] {
        create.columns.push_back(parse_field(in_, in_.name("a column's name"), Dialect::Spark));
      });
    }
    while (true) {
      if (in_.accept("USING")) {
        in_.expect("iceberg");
      } else if (in_.accept("PARTITIONED BY")) {
        list([&] { create.partition_by.push_back(named_term()); });
      } else if (in_.accept("COMMENT")) {
        create.properties["comment"] = in_.string("a comment");
      } else if (in_.accept("LOCATION")) {
        create.location = in_.string("a location");
      } else if (in_.accept("TBLPROPERTIES")) {
        create.properties.merge(properties());
      } else {
        break;
      }
    }
    if (in_.sees("AS")) {
      if (!create.columns.empty())
        throw in_.error(
            "a table takes its columns from a list or from a query, and not from both",
            "leave the list out, or end the statement here and follow it with INSERT INTO");
      in_.use_duckdb_strings(true);
      in_.take();
      create.query = in_.expression({});
    } else if (create.columns.empty()) {
      throw in_.expected("'(' and the columns, or AS and a query");
    }
    add(std::move(create));
  }

  void drop_table() {
    const bool if_exists = in_.accept("IF EXISTS");
    table();
    if (in_.sees("PURGE"))
      throw in_.error("a revision never deletes files, since it could not be undone",
                      "leave PURGE out");
    add(DropTable{if_exists});
  }

  void alter_table() {
    table();
    start_ = in_.peek().start;
    if (in_.accept("RENAME TO")) {
      add(RenameTable{in_.dotted_name("the new name")});
    } else if (!alter_columns() && !alter_layout() && !alter_properties()) {
      throw in_.expected("a change",
                         "ADD, DROP, RENAME or ALTER COLUMN; ADD, DROP or REPLACE PARTITION FIELD; "
                         "SET or DROP IDENTIFIER FIELDS; WRITE ORDERED BY; SET or UNSET "
                         "TBLPROPERTIES; RENAME TO");
    }
  }

  bool alter_columns() {
    if (in_.accept("ADD COLUMN") || in_.accept("ADD COLUMNS")) {
      const bool if_not_exists = in_.accept("IF NOT EXISTS");
      list([&] {
        ColumnPath path = column();
        Field field = parse_field(in_, path.back(), Dialect::Spark);
        path.pop_back();
        add(AddColumn{path, std::move(field), position(), if_not_exists});
      });
    } else if (in_.accept("DROP COLUMN") || in_.accept("DROP COLUMNS")) {
      const bool if_exists = in_.accept("IF EXISTS");
      list([&] { add(DropColumn{column(), if_exists}); });
    } else if (in_.accept("RENAME COLUMN")) {
      const ColumnPath path = column();
      in_.expect("TO");
      add(RenameColumn{path, in_.name("the new name")});
    } else if (in_.accept("ALTER") || in_.accept("CHANGE")) {
      in_.accept("COLUMN");
      list([&] { alter_column(column()); });
    } else if (const bool sets = in_.accept("SET IDENTIFIER FIELDS");
               sets || in_.accept("DROP IDENTIFIER FIELDS")) {
      std::vector<ColumnPath> paths;
      list([&] { paths.push_back(in_.dotted_name("a column's name")); });
      add(sets ? Action(SetIdentifier{paths}) : Action(DropIdentifier{paths}));
    } else {
      return false;
    }
    return true;
  }

  void alter_column(const ColumnPath& path) {
    const size_t before = statements_.size();
    while (true) {
      if (in_.accept("TYPE") || in_.accept("SET DATA TYPE")) {
        add(SetType{path, parse_type(in_, Dialect::Spark)});
      } else if (in_.accept("COMMENT")) {
        add(SetComment{path, in_.string("a comment")});
      } else if (const bool sets = in_.accept("SET NOT NULL");
                 sets || in_.accept("DROP NOT NULL")) {
        add(SetRequired{path, sets});
      } else if (in_.sees("FIRST") || in_.sees("AFTER")) {
        add(MoveColumn{path, position()});
      } else if (statements_.size() == before) {
        throw in_.expected("TYPE, COMMENT, SET NOT NULL, DROP NOT NULL, FIRST or AFTER");
      } else {
        return;
      }
    }
  }

  bool alter_layout() {
    if (in_.accept("ADD PARTITION FIELD")) {
      add(AddPartitionField{named_term()});
    } else if (in_.accept("DROP PARTITION FIELD")) {
      add(DropPartitionField{term()});
    } else if (in_.accept("REPLACE PARTITION FIELD")) {
      add(DropPartitionField{term()});
      in_.expect("WITH");
      add(AddPartitionField{named_term()});
    } else if (in_.accept("WRITE")) {
      write_order();
    } else {
      return false;
    }
    return true;
  }

  // As in Spark, the clause also says how writers distribute rows, unless it is LOCALLY alone.
  void write_order() {
    const bool by_partition = in_.accept("DISTRIBUTED BY PARTITION");
    const bool locally = in_.accept("LOCALLY");
    SetWriteOrder order;
    if (in_.accept("ORDERED BY")) {
      list([&] {
        LayoutTerm& sorted = order.terms.emplace_back(term());
        sorted.descending = !in_.accept("ASC") && in_.accept("DESC");
        sorted.nulls_first =
            in_.accept("NULLS FIRST") || (!in_.accept("NULLS LAST") && !sorted.descending);
      });
    } else if (!in_.accept("UNORDERED") && !by_partition) {
      throw in_.expected("ORDERED BY, UNORDERED or DISTRIBUTED BY PARTITION");
    }
    const char* mode = order.terms.empty() ? "none" : "range";
    add(order);
    if (by_partition || !locally)
      add(SetProperties{{{kDistribution, by_partition ? "hash" : mode}}});
  }

  bool alter_properties() {
    if (in_.accept("SET TBLPROPERTIES")) {
      add(SetProperties{properties()});
      return true;
    }
    if (!in_.accept("UNSET TBLPROPERTIES")) return false;
    in_.accept("IF EXISTS");
    RemoveProperties unset;
    list([&] { unset.keys.push_back(property_key()); });
    add(unset);
    return true;
  }

  void overwrite() {
    in_.accept("TABLE");
    table();
    OverwriteRows replacing;
    if (in_.accept("PARTITION")) {
      if (!in_.sees("(")) throw in_.expected("'(' and the partition fields");
      list([&] {
        PartitionChoice& choice = replacing.partition.emplace_back(term());
        if (in_.accept("=")) choice.value = in_.expression({",", ")"});
      });
    }
    replacing.rows = inserted_rows();
    add(std::move(replacing));
  }

  InsertRows inserted_rows() {
    InsertRows rows;
    const bool is_query = in_.sees("( SELECT") || in_.sees("( WITH") || in_.sees("( VALUES") ||
                          in_.sees("( FROM") || in_.sees("( (");
    if (in_.sees("(") && !is_query)
      list([&] { rows.columns.push_back(in_.name("a column's name")); });
    rows.query = in_.expression({});
    return rows;
  }

  void change_rows(bool updates) {
    table();
    ChangeRows change{.alias = table_.back()};
    const bool has_alias =
        in_.accept("AS") || (in_.peek().kind == Token::Kind::Word && !in_.sees("SET") &&
                             !in_.sees("WHERE") && in_.comments().empty());
    if (has_alias) change.alias = in_.name("an alias");
    if (updates) {
      in_.expect("SET");
      do {
        ColumnPath path = in_.dotted_name("a column's name");
        in_.expect("=");
        change.assignments.push_back({std::move(path), in_.expression({",", "WHERE"})});
      } while (in_.accept(","));
    }
    change.condition = in_.accept("WHERE") ? in_.expression({}) : "true";
    add(change);
  }

  Cursor& in_;
  size_t start_;
  Strings table_;
  Statements statements_;
};

}  // namespace

void check_statement_count(size_t count, const Cursor& cursor) {
  if (count > kMaxStatements)
    throw cursor.error(std::format("a revision can make {} changes at most", kMaxStatements),
                       "split it, or put many rows in one INSERT");
}

Statements parse_statement(Cursor& cursor) { return Parser(cursor).parse(); }

}  // namespace reble::ddl
