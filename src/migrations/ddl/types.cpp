#include "migrations/ddl/types.h"

#include <format>
#include <map>

namespace reble::ddl {
namespace {

constexpr int kMaxNesting = 50;

class TypeParser {
 public:
  TypeParser(Cursor& cursor, Dialect dialect) : cursor_(cursor), dialect_(dialect) {}

  Type type() {
    if (++depth_ > kMaxNesting) throw cursor_.error("this type is nested too deeply");
    Type parsed;
    if (cursor_.accept("STRUCT <")) {
      do {
        std::string name = cursor_.name("a field's name");
        cursor_.accept(":");
        parsed.fields.push_back(field(std::move(name)));
      } while (cursor_.accept(","));
    } else if (cursor_.accept("ARRAY <") || cursor_.accept("LIST <")) {
      parsed = list_of(type());
    } else if (cursor_.accept("MAP <")) {
      const Type key = type();
      cursor_.expect(",");
      parsed = map_of(key, type());
    } else {
      parsed = primitive();
    }
    if (parsed.kind == Kind::List || parsed.kind == Kind::Map)
      parsed.fields.back().required = cursor_.accept("NOT NULL");
    if (parsed.nested()) cursor_.expect(">");
    --depth_;
    return parsed;
  }

  Field field(std::string name) {
    Field parsed{.name = std::move(name), .type = type()};
    while (true) {
      if (cursor_.accept("NOT NULL")) {
        parsed.required = true;
      } else if (cursor_.accept("COMMENT")) {
        parsed.doc = cursor_.string("a comment");
      } else if (cursor_.sees("DEFAULT")) {
        throw cursor_.error("column defaults are not supported",
                            "add the column, then fill it with UPDATE");
      } else if (!cursor_.accept("NULL")) {
        return parsed;
      }
    }
  }

 private:
  Type decimal() {
    const Cursor start = cursor_;
    Type parsed{.kind = Kind::Decimal, .size = 10};
    if (dialect_ == Dialect::Spark && !cursor_.sees("(")) return parsed;
    cursor_.expect("(");
    parsed.size = cursor_.number("a precision");
    if (cursor_.accept(",")) parsed.scale = cursor_.number("a scale");
    cursor_.expect(")");
    if (parsed.size < 1 || parsed.size > 38 || parsed.scale > parsed.size)
      throw start.error("a decimal has 1 to 38 digits, and a scale no greater than that");
    return parsed;
  }

  int length() {
    const bool square = cursor_.accept("[");
    if (!square) cursor_.expect("(");
    if (parse_number<int>(cursor_.peek().text) == 0) throw cursor_.error("a length is at least 1");
    const int value = cursor_.number("a length");
    cursor_.expect(square ? "]" : ")");
    return value;
  }

  Type primitive() {
    static const std::map<std::string_view, std::string_view> aliases{
        {"bool", "boolean"},
        {"tinyint", "int"},
        {"byte", "int"},
        {"smallint", "int"},
        {"short", "int"},
        {"integer", "int"},
        {"bigint", "long"},
        {"real", "float"},
        {"text", "string"},
        {"char", "string"},
        {"varchar", "string"},
        {"timestamp_ntz", "timestamp"},
        {"timestamp_ltz", "timestamptz"}};
    if (cursor_.accept("DECIMAL") || cursor_.accept("NUMERIC") || cursor_.accept("DEC"))
      return decimal();
    if (cursor_.accept("FIXED")) return {.kind = Kind::Fixed, .size = length()};
    if (cursor_.accept("DOUBLE PRECISION")) return {.kind = Kind::Double};
    if (cursor_.accept("TIMESTAMP WITH TIME ZONE")) return {.kind = Kind::TimestampTz};
    if (cursor_.accept("TIMESTAMP WITHOUT TIME ZONE")) return {.kind = Kind::Timestamp};
    if (dialect_ == Dialect::Spark && cursor_.accept("TIMESTAMP"))
      return {.kind = Kind::TimestampTz};

    const std::string word =
        cursor_.peek().kind == Token::Kind::Word ? lower(cursor_.peek().text) : "";
    Type parsed = parse_primitive(aliases.contains(word) ? aliases.at(word) : word);
    if (parsed.kind == Kind::Other) {
      throw cursor_.expected("a type",
                             "for example string, int, bigint, double, decimal(9,2), date, "
                             "timestamp, array<int> or struct<a: int>");
    }
    cursor_.take();
    if (word.ends_with("char") && cursor_.sees("(")) length();
    return parsed;
  }

  Cursor& cursor_;
  Dialect dialect_;
  int depth_ = 0;
};

}  // namespace

Type parse_type(Cursor& cursor, Dialect dialect) { return TypeParser(cursor, dialect).type(); }

Field parse_field(Cursor& cursor, std::string name, Dialect dialect) {
  return TypeParser(cursor, dialect).field(std::move(name));
}

}  // namespace reble::ddl
