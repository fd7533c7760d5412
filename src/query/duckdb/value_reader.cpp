#include "query/duckdb/value_reader.h"

#include <limits>

#include "query/duckdb/members.h"

namespace reble::syntax {
namespace {

void read_members(const Json& list, DataType& type) {
  for (const Json& item : list) {
    Members pair(item);
    type.members.emplace_back(pair.text("first"), read_type(pair.take("second")));
    pair.finish();
  }
}

void read_details(Members details, DataType& type) {
  using enum DataType::Form;
  const std::string id = type.name.name;
  const std::string& kind = details.text("type");
  if (id == "DECIMAL") {
    type.form = Decimal;
    type.size = details.number("width");
    type.scale = details.number("scale");
  } else if (id == "LIST" || id == "ARRAY") {
    type.form = id == "LIST" ? List : Array;
    type.members.emplace_back("", read_type(details.take("child_type")));
    type.size = details.number("size");
  } else if (id == "MAP") {
    type.form = Map;
    type.members = read_type(details.take("child_type"))->members;
  } else if (id == "STRUCT" || id == "UNION") {
    type.form = id == "STRUCT" ? Struct : Union;
    read_members(details.take("child_types"), type);
    if (type.form == Union) type.members.erase(type.members.begin());  // Its tag.
  } else if (id == "ENUM") {
    type.form = Enum;
    details.take("values_count");
    type.labels = details.texts("values");
  } else if (id == "UNBOUND") {
    type.form = Named;
    type.name = {details.text("catalog"), details.text("schema"), details.text("name")};
    type.arguments = read_literals(details.take("user_type_modifiers"));
  } else if (id == "VARIANT") {
    details.take("child_types");  // How DuckDB stores one.
  } else if (id == "BLOB" && details.text("alias") == "GEOMETRY") {
    type.name.name = "GEOMETRY";
  } else {
    refuse_unknown(kind);
  }
  details.finish();
}

void read_composite(const Json& value, Literal& literal) {
  Members parts(value);
  if (literal.type->is("INTERVAL")) {
    literal.value = Interval{parts.number("months"), parts.number("days"), parts.number("micros")};
  } else if (value.contains("upper")) {
    literal.value = Int128{parts.number("upper")} << 64 | parts.take("lower").get<uint64_t>();
  } else {
    literal.value = read_literals(parts.take("children"));
  }
  parts.finish();
}

}  // namespace

Ref<DataType> read_type(const Json& node) {
  Members members(node);
  auto type = std::make_shared<DataType>();
  type->name.name = members.text("id");
  if (const Json& details = members.take("type_info"); !details.is_null())
    read_details(Members(details), *type);
  members.finish();
  return Ref<DataType>(std::move(type));
}

Literal read_literal(const Json& node) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Members members(node);
  Literal literal{.type = read_type(members.take("type"))};
  const Json& value = members.take("value");
  const bool is_null = members.flag("is_null");
  members.finish();
  if (is_null) return literal;
  if (literal.type->is("DOUBLE") || literal.type->is("FLOAT")) {
    literal.value = value.is_number() ? value.get<double>()
                    : value == "inf"  ? kInfinity
                                      : -kInfinity;
  } else if (value.is_boolean()) {
    literal.value = value.get<bool>();
  } else if (value.is_number_unsigned()) {
    literal.value = Int128{value.get<uint64_t>()};
  } else if (value.is_number_integer()) {
    literal.value = Int128{value.get<int64_t>()};
  } else if (value.is_string()) {
    literal.value = value.get<std::string>();
  } else {
    read_composite(value, literal);
  }
  return literal;
}

std::vector<Literal> read_literals(const Json& list) {
  std::vector<Literal> literals;
  for (const Json& item : list) literals.push_back(read_literal(item));
  return literals;
}

}  // namespace reble::syntax
