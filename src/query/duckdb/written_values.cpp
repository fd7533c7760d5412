#include "query/duckdb/written_values.h"

#include <algorithm>
#include <limits>
#include <map>

#include "query/duckdb/members.h"

namespace reble::syntax {
namespace {

__extension__ using Unsigned128 = unsigned __int128;

constexpr int64_t kWidestDecimal = 38;
constexpr int64_t kDefaultWidth = 18;
constexpr int64_t kDefaultScale = 3;
constexpr int kBitsOfFloat = 24;

Ref<DataType> built_in(const char* name) { return DataType{.name = {.name = name}}; }

std::optional<Unsigned128> magnitude_of(std::string_view digits) {
  Unsigned128 value = 0;
  for (const char digit : digits) {
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, digit - '0', &value))
      return std::nullopt;
  }
  return value;
}

Literal number_of(const std::string& written) {
  const std::string text = replace_all(written, "_", "");
  const bool is_negative = text.starts_with('-');
  const std::string digits = replace_all(text.substr(is_negative ? 1 : 0), ".", "");
  const size_t point = text.find('.');
  if (text.find_first_of("eE") != std::string::npos ||
      (point != std::string::npos && std::ssize(digits) > kWidestDecimal))
    return {built_in("DOUBLE"), std::strtod(text.c_str(), nullptr)};
  const auto size = magnitude_of(digits);
  if (!size) return {built_in("BIGNUM"), text};
  const auto value = static_cast<Int128>(is_negative ? -*size : *size);
  if (point != std::string::npos) {
    return {DataType{.form = DataType::Form::Decimal,
                     .name = {.name = "DECIMAL"},
                     .size = std::ssize(digits),
                     .scale = static_cast<int64_t>(text.size() - point - 1)},
            value};
  }
  if (*size <= std::numeric_limits<int32_t>::max()) return {built_in("INTEGER"), value};
  if (is_negative != (value < 0))
    return is_negative ? Literal{built_in("BIGNUM"), text} : Literal{built_in("UHUGEINT"), value};
  return {built_in(value == static_cast<int64_t>(value) ? "BIGINT" : "HUGEINT"), value};
}

// The usual name of a built-in type, or nothing.
std::string usual_name(const std::string& written) {
  static const auto names = [] {
    std::map<std::string, std::string> all;
    for (const std::string& line : split(
             "BIGINT,INT64,INT8,LONG,OID;BIGNUM,VARINT;BLOB,BINARY,BYTEA,VARBINARY;BIT,BITSTRING;"
             "BOOLEAN,BOOL,LOGICAL;VARCHAR,BPCHAR,CHAR,NVARCHAR,STRING,TEXT;DATE;GEOMETRY;VARIANT;"
             "TIMESTAMP,DATETIME,TIMESTAMP_US;DECIMAL,DEC,NUMERIC;DOUBLE,FLOAT8;FLOAT,FLOAT4,REAL;"
             "UUID,GUID;HUGEINT,INT128;INTEGER,INT,INT32,INT4,INTEGRAL,SIGNED;TINYINT,INT1;"
             "SMALLINT,INT16,INT2,SHORT;INTERVAL;NULL;TIME;TIME WITH TIME ZONE,TIMETZ;TIME_NS;"
             "TIMESTAMP WITH TIME ZONE,TIMESTAMPTZ;TIMESTAMP_MS;TIMESTAMP_NS;TIMESTAMP_S;TYPE;"
             "UBIGINT,UINT64;UHUGEINT,UINT128;USMALLINT,UINT16;UINTEGER,UINT32;UTINYINT,UINT8",
             ';')) {
      const Strings spellings = split(line, ',');
      for (const std::string& spelling : spellings) all[lower(spelling)] = spellings.front();
    }
    return all;
  }();
  const auto found = names.find(lower(written));
  return found == names.end() ? "" : found->second;
}

int64_t count_in(const Literal& argument) {
  const auto* count = std::get_if<Int128>(&argument.value);
  if (count == nullptr) refuse_unknown("a type's size that is no number");
  return static_cast<int64_t>(*count);
}

// Returns whether the members make it a nested type.
bool settle_nested(DataType& type) {
  using enum DataType::Form;
  static const std::map<std::string, std::pair<DataType::Form, const char*>> forms{
      {"list", {List, "LIST"}},       {"array", {Array, "ARRAY"}}, {"map", {Map, "MAP"}},
      {"struct", {Struct, "STRUCT"}}, {"row", {Struct, "STRUCT"}}, {"union", {Union, "UNION"}}};
  if (type.members.empty()) return false;
  const auto found = forms.find(lower(type.name.name));
  if (found == forms.end()) {
    type.form = Named;
    return true;
  }
  std::tie(type.form, type.name.name) = found->second;
  if (type.form == Array) type.size = count_in(std::exchange(type.arguments, {}).at(0));
  if (type.form == Map) {
    type.members.at(0).name = "key";
    type.members.at(1).name = "value";
  }
  return true;
}

// Returns whether it is built in, with arguments that such a type takes.
bool settle_built_in(DataType& type) {
  const std::string name = type.name.schema.empty() ? usual_name(type.name.name) : "";
  const std::vector<Literal>& arguments = type.arguments;
  if (name.empty()) return false;
  type.written = {std::exchange(type.name.name, name)};
  if (name == "DECIMAL" && arguments.size() <= 2) {
    type.form = DataType::Form::Decimal;
    type.defaults = 2 - static_cast<int>(arguments.size());
    type.size = arguments.empty() ? kDefaultWidth : count_in(arguments[0]);
    type.scale = arguments.empty()    ? kDefaultScale
                 : type.defaults == 0 ? count_in(arguments[1])
                                      : 0;
  } else if (name == "VARCHAR" && arguments.size() == 1) {
    type.size = count_in(arguments[0]);
  } else if (name == "FLOAT" && arguments.size() == 1) {
    if (count_in(arguments[0]) > kBitsOfFloat) type.written.text = type.name.name = "DOUBLE";
  } else if (!arguments.empty() && name != "BIT") {
    return false;
  }
  type.arguments.clear();
  return true;
}

}  // namespace

Literal read_written_literal(const Json& node) {
  Members members(node);
  const std::string& kind = members.text("kind");
  const std::string& text = members.text("text");
  members.finish();
  if (kind == "INTEGER" || kind == "NUMERIC") return number_of(text);
  if (kind == "STRING") return {built_in("VARCHAR"), text};
  if (kind == "BOOLEAN") return {built_in("BOOLEAN"), text == "true"};
  if (kind == "NULL_LITERAL") return {built_in("NULL")};
  if (kind == "BIT") return {built_in("BIT"), text};
  if (kind != "HEX") refuse_unknown(kind);
  std::string escaped;
  for (size_t at = 0; at < text.size(); at += 2) escaped += "\\x" + text.substr(at, 2);
  return {built_in("BLOB"), escaped};
}

Ref<DataType> read_written_type(const Json& node) {
  Members members(node);
  DataType type{
      .name = {members.text("catalog"), members.text("schema"), members.text("type_name")}};
  for (const Json& child : members.take("children")) {
    if (child.contains("literal") && !child.contains("alias")) {
      type.arguments.push_back(read_written_literal(child.at("literal")));
    } else {
      type.members.emplace_back(child.value("alias", ""), read_written_type(child));
    }
  }
  members.choice<int>("class", {"TYPE"});
  members.ignore({"type", "alias", "query_location", "query_location_length", "qualified_name"});
  members.finish();
  if (settle_nested(type) || settle_built_in(type)) return type;
  type.form = DataType::Form::Named;
  if (type.name.schema.empty() && same_name(type.name.name, "enum")) type.name.name = "ENUM";
  return type;
}

}  // namespace reble::syntax
