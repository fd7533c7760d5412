#include "query/print_values.h"

#include <cmath>
#include <format>
#include <limits>
#include <map>

#include "base/error.h"
#include "engine/duckdb/sql_text.h"

namespace reble::syntax {
namespace {

__extension__ using Magnitude = unsigned __int128;

[[noreturn]] void refuse_literal(const DataType& type) {
  throw Error(std::format("this {} value cannot be written as SQL", type_sql(type)));
}

std::string cast_sql(std::string_view value, const DataType& type) {
  return std::format("CAST({} AS {})", value, type_sql(type));
}

Strings each_sql(const std::vector<Literal>& literals) {
  Strings texts;
  for (const Literal& literal : literals) texts.push_back(literal_sql(literal));
  return texts;
}

std::string digits_of(Magnitude value, size_t at_least) {
  std::string digits;
  for (; value != 0 || digits.size() < at_least; value /= 10)
    digits.insert(digits.begin(), static_cast<char>('0' + value % 10));
  return digits;
}

// Only a PIVOT's list has such literals: elsewhere they stay casts of strings.
std::string moment_sql(const DataType& type, int64_t ticks) {
  constexpr int64_t kDay = 86'400'000'000;
  constexpr int64_t kFirstDay = -719'162;  // The years 1 to 9999.
  constexpr int64_t kLastDay = 2'932'896;
  static const std::map<std::string, Kind> kinds{{"DATE", Kind::Date},
                                                 {"TIME", Kind::Time},
                                                 {"TIMESTAMP", Kind::Timestamp},
                                                 {"TIMESTAMP WITH TIME ZONE", Kind::TimestampTz}};
  const auto kind = kinds.find(type.name.name);
  const int64_t day = type.is("DATE") ? ticks : ticks / kDay;
  if (kind == kinds.end() || day <= kFirstDay || day > kLastDay) refuse_literal(type);
  return cast_sql(sql::text(to_text({.kind = kind->second}, ticks)), type);
}

// A decimal's width is the number of its digits, and an integer's type the smallest that holds it.
std::string exact_sql(const DataType& type, Int128 value) {
  const bool is_negative = value < 0 && !type.is("UHUGEINT");
  const Magnitude size = is_negative ? -static_cast<Magnitude>(value) : value;
  const std::string sign = is_negative ? "-" : "";
  if (type.form == DataType::Form::Decimal)
    return sign + digits_of(size, type.size).insert(type.size - type.scale, ".");
  if (!type.name.name.ends_with("INT") && !type.name.name.ends_with("INTEGER"))
    return moment_sql(type, static_cast<int64_t>(value));
  const char* natural = size <= std::numeric_limits<int32_t>::max() ? "INTEGER"
                        : value < 0 && !is_negative                 ? "UHUGEINT"
                        : value == static_cast<int64_t>(value)      ? "BIGINT"
                                                                    : "HUGEINT";
  const std::string text = sign + digits_of(size, 1);
  return type.is(natural) ? text : cast_sql(text, type);
}

// With an exponent, or it would be a decimal.
std::string real_sql(const DataType& type, double value) {
  if (std::isnan(value)) return cast_sql("'nan'", type);
  std::string text =
      std::isinf(value) ? (value > 0 ? "1e999" : "-1e999") : std::format("{}", value);
  if (!text.contains('e')) text += "e0";
  return type.is("DOUBLE") ? text : cast_sql(text, type);
}

std::string nested_sql(const DataType& type, const std::vector<Literal>& members) {
  Strings items = each_sql(members);
  if (type.form == DataType::Form::List) return cast_sql("[" + join(items) + "]", type);
  if (type.form != DataType::Form::Struct) refuse_literal(type);
  for (size_t i = 0; i < items.size(); ++i)
    items[i] = sql::text(type.members.at(i).name) + ": " + items[i];
  return cast_sql("{" + join(items) + "}", type);
}

}  // namespace

std::string names_sql(const Strings& names, std::string_view separator) {
  Strings quoted;
  for (const std::string& name : names) quoted.push_back(sql::name(name));
  return join(quoted, separator);
}

std::string type_sql(const DataType& type) {
  using enum DataType::Form;
  Strings parts = each_sql(type.arguments);
  for (const auto& [name, member] : type.members) {
    const bool is_named = type.form == Struct || type.form == Union;
    parts.push_back((is_named ? sql::name(name) + " " : "") + type_sql(*member));
  }
  if (type.form == List) return parts.front() + "[]";
  if (type.form == Array) return std::format("{}[{}]", parts.front(), type.size);
  if (type.size != 0) parts.push_back(std::to_string(type.size));
  if (type.form == Decimal) {
    parts.push_back(std::to_string(type.scale));
    parts.resize(2 - type.defaults);
  }
  const bool is_quoted = type.form == Named || type.is("NULL");
  const std::string name = is_quoted                   ? names_sql(type.name.parts(), ".")
                           : type.written.text.empty() ? type.name.name
                                                       : type.written.text;
  return parts.empty() ? name : std::format("{}({})", name, join(parts));
}

std::string literal_sql(const Literal& literal) {
  const DataType& type = *literal.type;
  if (const auto* truth = std::get_if<bool>(&literal.value)) return *truth ? "TRUE" : "FALSE";
  if (const auto* exact = std::get_if<Int128>(&literal.value)) return exact_sql(type, *exact);
  if (const auto* real = std::get_if<double>(&literal.value)) return real_sql(type, *real);
  if (const auto* text = std::get_if<std::string>(&literal.value)) {
    if (type.is("VARCHAR")) return sql::text(*text);
    if (type.is("BIGNUM")) return *text;
    return cast_sql(sql::text(*text), type);
  }
  if (const auto* span = std::get_if<Interval>(&literal.value)) {
    return cast_sql(
        std::format("'{} months {} days {} microseconds'", span->months, span->days, span->micros),
        type);
  }
  if (const auto* members = std::get_if<std::vector<Literal>>(&literal.value))
    return nested_sql(type, *members);
  return type.is("NULL") ? "NULL" : cast_sql("NULL", type);
}

std::string literals_sql(const std::vector<Literal>& literals) {
  const std::string list = join(each_sql(literals));
  return literals.size() == 1 ? list : "(" + list + ")";
}

}  // namespace reble::syntax
