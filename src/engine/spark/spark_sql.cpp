#include "engine/spark/spark_sql.h"

#include "base/error.h"

namespace reble::spark {
namespace {

std::string quoted_name(std::string_view identifier) {
  return std::format("`{}`", replace_all(identifier, "`", "``"));
}

std::string quoted_text(std::string_view value) {
  return std::format("'{}'", replace_all(replace_all(value, "\\", "\\\\"), "'", "\\'"));
}

std::string type_name(const Type& type) {
  switch (type.kind) {
    case Kind::Boolean: return "BOOLEAN";
    case Kind::Unknown:
    case Kind::Int: return "INT";
    case Kind::Long: return "BIGINT";
    case Kind::Float: return "FLOAT";
    case Kind::Double: return "DOUBLE";
    case Kind::Decimal: return std::format("DECIMAL({},{})", type.size, type.scale);
    case Kind::Date: return "DATE";
    case Kind::Timestamp: return "TIMESTAMP_NTZ";
    case Kind::TimestampTz: return "TIMESTAMP_LTZ";
    case Kind::Fixed:
    case Kind::Binary: return "BINARY";
    case Kind::List: return std::format("ARRAY<{}>", type_name(type.fields[0].type));
    case Kind::Map:
      return std::format("MAP<{}, {}>", type_name(type.fields[0].type),
                         type_name(type.fields[1].type));
    case Kind::Struct: {
      Strings members;
      for (const Field& field : type.fields)
        members.push_back(quoted_name(field.name) + ": " + type_name(field.type));
      return std::format("STRUCT<{}>", join(members));
    }
    default: return "STRING";
  }
}

// Spark refuses most casts between families of types outright, and takes any from text.
std::string try_cast(const std::string& value, const Type& from, const Type& to) {
  const auto both = [&](Kind first, Kind last) {
    return from.kind >= first && from.kind <= last && to.kind >= first && to.kind <= last;
  };
  const bool is_direct = both(Kind::Boolean, Kind::Decimal) || both(Kind::Date, Kind::TimestampTz);
  return std::format("TRY_CAST({} AS {})",
                     is_direct ? value : std::format("CAST({} AS STRING)", value), type_name(to));
}

}  // namespace

const SqlFlavour& spark_sql() {
  static constexpr SqlFlavour flavour{
      .name = quoted_name,
      .text = quoted_text,
      .type = type_name,
      .try_cast = try_cast,
      .make_struct = "named_struct({0})",
      .struct_member = "'{0}', {1}",
      .field = "{0}[{1}]",
      .transform = "transform({0}, {1} -> {2})",
      .sort = "sort_array({0})",
      .is_finite = "abs({0}) < double('inf')",
      .day_number = "unix_date({0})",
      .rounded_sum = "TRY_CAST(format_string('%.12g', sum({0})) AS DOUBLE)",
      .repeat_row = "explode(sequence(1, greatest({0}, 1)))"};
  return flavour;
}

void check_types(const Fields& columns) {
  for (const Field& column : columns) {
    for_each_field({column}, [&](const Field& part) {
      const Kind kind = part.type.kind;
      if (kind != Kind::Time && kind != Kind::TimestampNs && kind != Kind::TimestampTzNs &&
          kind != Kind::Variant && !part.type.spatial() && kind != Kind::Other)
        return;
      throw Error(std::format("column {} holds the type {}, which is not supported on Spark",
                              column.name, part.type.text()),
                  "use DuckDB for this table, with --engine duckdb or '-- engine: duckdb'");
    });
  }
}

Type type_from_spark(const Json& json) {
  if (json.is_object()) {
    const Json& kind = json.at("type");
    if (kind == "array") return list_of(type_from_spark(json.at("elementType")));
    if (kind == "map")
      return map_of(type_from_spark(json.at("keyType")), type_from_spark(json.at("valueType")));
    if (kind != "struct") return {.kind = Kind::Other, .other_name = kind};
    Type type;
    for (const Json& field : json.at("fields"))
      type.fields.push_back({.name = field.at("name"), .type = type_from_spark(field.at("type"))});
    return type;
  }
  const std::string name = json;
  if (name.starts_with("decimal")) return parse_primitive(name);
  static const std::map<std::string, Kind> kinds{{"boolean", Kind::Boolean},
                                                 {"void", Kind::Int},
                                                 {"byte", Kind::Int},
                                                 {"short", Kind::Int},
                                                 {"integer", Kind::Int},
                                                 {"long", Kind::Long},
                                                 {"float", Kind::Float},
                                                 {"double", Kind::Double},
                                                 {"date", Kind::Date},
                                                 {"timestamp_ntz", Kind::Timestamp},
                                                 {"timestamp", Kind::TimestampTz},
                                                 {"string", Kind::String},
                                                 {"char", Kind::String},
                                                 {"varchar", Kind::String},
                                                 {"binary", Kind::Binary}};
  const auto found = kinds.find(name.substr(0, name.find_first_of("( ")));
  return found != kinds.end() ? Type{.kind = found->second}
                              : Type{.kind = Kind::Other, .other_name = name};
}

}  // namespace reble::spark
