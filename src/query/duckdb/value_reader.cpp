#include "query/duckdb/value_reader.h"

#include "query/duckdb/members.h"

namespace reble::syntax {

std::optional<Literal> read_value(const Json& node) {
  const Json& given = node.at("type");
  DataType type{.name = {.name = given.at("id")}};
  if (type.is("DECIMAL")) {
    type.form = DataType::Form::Decimal;
    type.size = given.at("type_info").value("width", 0);
    type.scale = given.at("type_info").value("scale", 0);
  } else if (given.contains("type_info")) {
    return std::nullopt;
  }
  Literal literal{type};
  const Json& value = member(node, "value");
  if (value.is_number() && (type.is("DOUBLE") || type.is("FLOAT"))) {
    literal.value = value.get<double>();
  } else if (value.is_boolean()) {
    literal.value = value.get<bool>();
  } else if (value.is_number_unsigned()) {
    literal.value = Int128{value.get<uint64_t>()};
  } else if (value.is_number_integer()) {
    literal.value = Int128{value.get<int64_t>()};
  } else if (value.is_string() && type.is("VARCHAR")) {
    literal.value = value.get<std::string>();
  } else if (value.is_object() && type.is("INTERVAL")) {
    Members parts(value);
    literal.value = Interval{parts.number("months"), parts.number("days"), parts.number("micros")};
  } else {
    return std::nullopt;
  }
  return literal;
}

}  // namespace reble::syntax
