#include "ingest/conversion.h"

#include <format>
#include <limits>

#include "base/error.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

using Column = SourceFile::Column;
using Typing = SourceFile::Typing;

// DuckDB's casts round and guess: '1.5' is the integer 2. So text must have the right form first.
std::string pattern_for(const Type& type) {
  const std::string day = R"(\d{4}[-/]\d\d?[-/]\d\d?)";
  std::string clock =
      std::format(R"(\d\d?:\d\d(:\d\d(\.\d{{1,{}}}0*)?)?)", type.kind == Kind::TimestampNs ? 9 : 6);
  switch (type.kind) {
    case Kind::Int:
    case Kind::Long: return R"([+-]?\d+(\.0*)?)";
    case Kind::Decimal: return std::format(R"([+-]?\d*(\.\d{{0,{}}}0*)?)", type.scale);
    case Kind::Float:
    case Kind::Double: return R"((?i)[+-]?([\d.]+(e[+-]?\d+)?|nan|inf|infinity))";
    case Kind::Date: return day + R"(([ T]00:00(:00(\.0*)?)?)?)";
    case Kind::Time: return clock;
    case Kind::Timestamp:
    case Kind::TimestampNs: return std::format("{}([ T]{})?", day, clock);
    case Kind::TimestampTz:
      return std::format(R"({}([ T]{}(Z| UTC|[+-]\d\d(:?\d\d)?)?)?)", day, clock);
    default: return "(?s).*";
  }
}

// Stricter, since nothing says what the column is: "007", "+4930123456" and "1.10.2" stay text.
std::string inference_pattern(const Type& type) {
  switch (type.kind) {
    case Kind::Boolean: return "(?i)true|false";
    case Kind::Long:
    case Kind::Decimal: return R"(-?(0|[1-9]\d*)|\+(0|[1-9]\d{0,5}))";
    case Kind::Double:
      return R"((?i)(-?[1-9]\d{0,14}|\+[1-9]\d{0,5}|[+-]?(0|(0|[1-9]\d{0,14})\.\d*|\.\d+))(e[+-]\d+)?|)"
             R"([+-]?(\d\.\d+e\d+|nan|inf|infinity))";
    case Kind::Date: return R"(\d{4}[-/]\d\d?[-/]\d\d?)";
    default: return pattern_for(type);
  }
}

std::string significant_digits(const std::string& number) {
  return std::format(R"(trim(regexp_replace(CAST({} AS VARCHAR), '(?i)e.*|\D', '', 'g'), '0'))",
                     number);
}

// A fraction goes to the nearest floating-point number, as it must. But a whole number stays the
// same one, and nothing becomes zero or infinite.
std::string survives_floating(const std::string& text, const std::string& cast, const Type& type) {
  return std::format(
      R"(CASE WHEN {1} = 0 OR isinf({1}) THEN {2} = '' WHEN abs({1}) < {4} THEN true )"
      R"(WHEN regexp_full_match({0}, '[+-]?\d+(\.0*)?') THEN {2} = {3} OR )"
      R"(coalesce(TRY_CAST({1} AS HUGEINT) = TRY_CAST({0} AS HUGEINT), false) ELSE true END)",
      text, cast, significant_digits(text), significant_digits(cast),
      int64_t{1} << (type.kind == Kind::Float ? std::numeric_limits<float>::digits
                                              : std::numeric_limits<double>::digits));
}

std::string fits(const std::string& text, const Type& type, const std::string& pattern) {
  const std::string cast = std::format("TRY_CAST({} AS {})", text, sql::type(type));
  return std::format("(regexp_full_match({}, {}) AND {} IS NOT NULL{})", text, sql::text(pattern),
                     cast, type.floating() ? " AND " + survives_floating(text, cast, type) : "");
}

// "1e3" is a whole number. "1.23457E+11" is what a spreadsheet leaves of a longer one.
std::string fits_with_exponent(const std::string& text, const Type& type) {
  return std::format("({} AND {} = {})", fits(text, type, R"([+-]?\d+(\.\d+)?(e[+-]?|E-?)\d+)"),
                     significant_digits(text),
                     significant_digits(std::format("TRY_CAST({} AS {})", text, sql::type(type))));
}

std::string text_converts_exactly(const std::string& text, const Type& type) {
  std::string plainly = fits(text, type, pattern_for(type));
  if (type.kind != Kind::Int && type.kind != Kind::Long && type.kind != Kind::Decimal)
    return plainly;
  return std::format("CASE WHEN {} THEN true ELSE {} END", plainly, fits_with_exponent(text, type));
}

// A struct fills a map too.
bool fills_map(const Type& from, const Type& to) {
  return from.kind == Kind::Struct && to.kind == Kind::Map &&
         to.fields[0].type.kind == Kind::String;
}

// A cast between structs passes over the fields that the target lacks.
void refuse_unknown_fields(const Type& from, const Type& to, const std::string& place) {
  if (!from.nested() || (from.kind != to.kind && !fills_map(from, to))) return;
  for (const Field& field : from.fields) {
    const Field* target = counterpart(from, field, to);
    if (target == nullptr)
      throw Error(std::format("{} has the field {}, which the table lacks", place, field.name));
    refuse_unknown_fields(field.type, target->type, place);
  }
}

Type with_text_leaves(Type type) {
  for (Field& field : type.fields) field.type = with_text_leaves(field.type);
  return type.nested() ? type : Type{.kind = Kind::String};
}

// The parts of a nested value, as text, from DuckDB's way of writing it. NULL for JSON with an
// escape, since the cast would read \n as n.
std::string cast_to_parts(const std::string& text, const Type& type) {
  return std::format(
      R"(CASE WHEN contains({0}, '\') AND json_valid({0}) THEN NULL ELSE TRY_CAST({0} AS {1}) END)",
      text, sql::type(with_text_leaves(type)));
}

// The same from JSON too. Its numbers are put in quotes, lest they pass through a double.
std::string parts_of_text(const std::string& text, const Type& type) {
  const std::string quoted = std::format(
      R"sql(regexp_replace({}, '"((?:[^"\\]|\\.)*)"|(-?\d[\d.eE+-]*)', '"\1\2"', 'g'))sql", text);
  return std::format(R"(coalesce(CASE WHEN contains({0}, '"') AND json_valid({0}) )"
                     "THEN TRY(CAST(CAST({1} AS JSON) AS {2})) END, {3})",
                     text, quoted, sql::type(with_text_leaves(type)), cast_to_parts(text, type));
}

std::string parts_convert_exactly(const std::string& parts, const Type& to, int depth);

// A condition on a value that is not NULL. A cast of the whole would round its parts, or make
// them NULL.
std::string converts_exactly(const std::string& value, const Type& from, const Type& to,
                             int depth = 0) {
  if (from.text() == to.text()) return "true";
  if (from.kind == Kind::String && !to.nested()) return text_converts_exactly(value, to);
  if (from.kind == Kind::String) return parts_convert_exactly(cast_to_parts(value, to), to, depth);
  if (!from.nested() || (from.kind != to.kind && !fills_map(from, to)))
    return std::format("TRY_CAST(TRY_CAST({0} AS {1}) AS {2}) IS NOT DISTINCT FROM {0}", value,
                       sql::type(to), sql::type(from));
  Strings conditions;
  for (const Field& field : from.fields) {
    const std::string part = from.kind == Kind::Struct ? std::format("struct_extract({}, {})",
                                                                     value, sql::text(field.name))
                                                       : std::format("item{}", depth);
    const std::string holds = std::format(
        "({} IS NULL OR {})", part,
        converts_exactly(part, field.type, counterpart(from, field, to)->type, depth + 1));
    const std::string items =
        from.kind == Kind::Map ? std::format("map_{}s({})", field.name, value) : value;
    conditions.push_back(
        from.kind == Kind::Struct
            ? holds
            : std::format("NOT list_contains(list_transform({}, lambda {}: {}), false)", items,
                          part, holds));
  }
  return std::format("({})", join(conditions, " AND "));
}

std::string parts_convert_exactly(const std::string& parts, const Type& to, int depth) {
  return std::format("({} IS NOT NULL AND {})", parts,
                     converts_exactly(parts, with_text_leaves(to), to, depth));
}

std::string value_to_convert(const Column& column) {
  return column.type.kind == Kind::String ? trimmed(column) : column.value;
}

}  // namespace

std::string trimmed(const Column& column) {
  const std::string text = column.typing == Typing::FromCommaText
                               ? std::format("translate({}, ',.', '.,')", column.value)
                               : column.value;
  return std::format("nullif(trim({}), '')", text);
}

std::string suggests(const std::string& text, const Type& type) {
  std::string test = fits(text, type, inference_pattern(type));
  if (type.kind != Kind::Double) return test;
  // A double holds 17 digits at most.
  return std::format("({} AND CASE WHEN strlen({}) <= 17 THEN true ELSE length({}) <= 17 END)",
                     test, text, significant_digits(text));
}

bool holds_every_value(DuckDbSession& session, const SourceFile& file, const Column& column,
                       const Type& type) {
  const std::string value = value_to_convert(column);
  return session.rows(std::format("SELECT bool_and({}) FROM {} WHERE {} IS NOT NULL",
                                  converts_exactly(value, column.type, type), file.from,
                                  value))[0][0] != false;
}

bool needs_check(const Column& column, const Type& type) {
  return !column.is_proven && column.type.text() != type.text();
}

std::string exact_conversion(const SourceFile& file, const Column& column, const Type& type) {
  const std::string place = std::format("{}: column {}", file.name, column.name);
  if (column.type.text() == type.text()) return column.value;
  // Text may be JSON or a string, and JSON's values are given one type as the file is read.
  if (holds_kind({{.type = type}}, Kind::Variant))
    throw Error(
        place + " is a variant in the table, which takes only a Parquet file's variants",
        "load it into a string column, and make that a variant in a model with ::json::variant");
  refuse_unknown_fields(column.type, type, place);
  // Spaces are bytes too.
  const std::string value = type.kind == Kind::Binary ? column.value : value_to_convert(column);
  if (column.is_proven) return sql::cast(value, type);
  const bool is_parsed = column.type.kind == Kind::String && type.nested();
  const std::string source = is_parsed ? parts_of_text(value, type) : value;
  const std::string exact = is_parsed ? parts_convert_exactly(source, type, 0)
                                      : converts_exactly(value, column.type, type);
  const bool temporal = type.kind >= Kind::Date && type.kind <= Kind::TimestampNs;
  const std::string complaint =
      std::format("concat({}, row_number, ': ', CAST({} AS VARCHAR), {})",
                  sql::text(place + ", row "), column.value,
                  sql::text(std::format(
                      " is not exactly a value of type {}{}", type.text(),
                      temporal ? " in ISO 8601, such as 2025-03-10 or 2025-03-10 14:30:00" : "")));
  return std::format("CASE WHEN {} IS NULL OR {} THEN TRY_CAST({} AS {}) ELSE error({}) END", value,
                     exact, source, sql::type(type), complaint);
}

}  // namespace reble
