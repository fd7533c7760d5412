#include "engine/duckdb/sql_text.h"

#include <format>

#include "base/text.h"

namespace reble::sql {

std::string name(std::string_view identifier) {
  return std::format("\"{}\"", replace_all(identifier, "\"", "\"\""));
}

std::string text(std::string_view value) {
  if (value.contains('\0')) return std::format("decode(from_hex('{}'))", to_hex(value));
  return std::format("'{}'", replace_all(value, "'", "''"));
}

std::string type(const Type& iceberg_type) {
  const Fields& fields = iceberg_type.fields;
  switch (iceberg_type.kind) {
    case Kind::Boolean: return "BOOLEAN";
    case Kind::Unknown:
    case Kind::Int: return "INTEGER";
    case Kind::Long: return "BIGINT";
    case Kind::Float: return "FLOAT";
    case Kind::Double: return "DOUBLE";
    case Kind::Decimal: return std::format("DECIMAL({},{})", iceberg_type.size, iceberg_type.scale);
    case Kind::Date: return "DATE";
    case Kind::Time: return "TIME";
    case Kind::Timestamp: return "TIMESTAMP";
    case Kind::TimestampTz: return "TIMESTAMP WITH TIME ZONE";
    case Kind::TimestampNs: return "TIMESTAMP_NS";
    case Kind::TimestampTzNs: return "TIMESTAMPTZ_NS";
    case Kind::Variant: return "VARIANT";
    case Kind::Geometry:
    case Kind::Geography: return "GEOMETRY";
    case Kind::Uuid: return "UUID";
    case Kind::Fixed:
    case Kind::Binary: return "BLOB";
    case Kind::List: return type(fields[0].type) + "[]";
    case Kind::Map: return std::format("MAP({}, {})", type(fields[0].type), type(fields[1].type));
    case Kind::Struct: {
      Strings members;
      for (const Field& field : fields)
        members.push_back(name(field.name) + " " + type(field.type));
      return std::format("STRUCT({})", join(members));
    }
    default: return "VARCHAR";
  }
}

std::string literal(const Type& iceberg_type, const Value& value) {
  if (is_null(value)) return cast("NULL", iceberg_type);
  const auto ticks = [&] { return std::format("'{}'::BIGINT", std::get<int64_t>(value)); };
  switch (iceberg_type.kind) {
    case Kind::Date: return std::format("(DATE '1970-01-01' + {}::INTEGER)", ticks());
    case Kind::Timestamp: return std::format("make_timestamp({})", ticks());
    case Kind::TimestampTz: return std::format("make_timestamptz({})", ticks());
    case Kind::TimestampNs: return std::format("make_timestamp_ns({})", ticks());
    case Kind::Fixed:
    case Kind::Binary: return std::format("from_hex('{}')", to_text(iceberg_type, value));
    default: return cast(text(to_text(iceberg_type, value)), iceberg_type);
  }
}

std::string cast(std::string_view expression, const Type& to) {
  return std::format("CAST({} AS {})", expression, type(to));
}

std::string path(std::string_view file) {
  std::string pattern;
  for (const char c : file) {
    pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string(1, c);
  }
  return text(pattern);
}

std::string numbered(std::string_view prefix, size_t count) {
  Strings names;
  for (size_t i = 0; i < count; ++i) names.push_back(std::format("{}{}", prefix, i));
  return join(names);
}

}  // namespace reble::sql
