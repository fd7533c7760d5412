#include "engine/duckdb/projection.h"

#include <format>
#include <ranges>

#include "engine/duckdb/spatial.h"
#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

bool is_integer(std::string_view type) {
  return type.ends_with("INT") || type.ends_with("INTEGER");
}

// Files keep the type that they were written with: before a promotion, or by another system.
std::optional<std::string> convert_leaf(const std::string& value, const std::string& stored,
                                        const Type& wanted) {
  if (stored == sql::type(wanted)) return value;
  const bool temporal = stored.starts_with("TIMESTAMP") || stored == "DATE";
  bool castable = stored == "\"NULL\"";
  switch (wanted.kind) {
    case Kind::Int:
    case Kind::Long: castable |= is_integer(stored); break;
    case Kind::Double: castable |= stored == "FLOAT"; break;
    case Kind::Decimal:
      castable |=
          stored.starts_with("DECIMAL") && stored.ends_with(std::format(",{})", wanted.scale));
      break;
    case Kind::Time: castable |= stored.starts_with("TIME") && !temporal; break;
    // By way of numbers, so that no time zone setting comes into it.
    case Kind::Timestamp:
      if (temporal) return std::format("make_timestamp(epoch_us({}))", value);
      break;
    case Kind::TimestampTz:
      if (temporal) return std::format("make_timestamptz(epoch_us({}))", value);
      break;
    case Kind::TimestampNs:
      if (temporal) return std::format("make_timestamp_ns(epoch_ns({}))", value);
      break;
    case Kind::TimestampTzNs:
      if (!temporal) break;
      return sql::cast(
          std::format("CAST(make_timestamp_ns(epoch_ns({})) AS VARCHAR) || '+00'", value), wanted);
    case Kind::Geometry:
    case Kind::Geography:
      if (stored == "BLOB") return std::format("st_geomfromwkb({})", value);
      castable |= stored.starts_with("GEOMETRY");
      break;
    case Kind::String:
      if (stored == "BLOB") return std::format("decode({})", value);
      castable |= stored == "JSON";
      break;
    case Kind::Uuid:
      if (stored == "BLOB") return sql::cast(std::format("hex({})", value), wanted);
      break;
    case Kind::Fixed:
    case Kind::Binary:
      if (stored == "VARCHAR") return std::format("encode({})", value);
      castable |= stored == "UUID";
      break;
    default: break;
  }
  return castable ? std::optional(sql::cast(value, wanted)) : std::nullopt;
}

// As in ORC and Avro, and in Parquet from before it had that type.
bool is_unshredded_variant(const FileField& stored) {
  return stored.kind == Kind::Struct && stored.fields.size() == 2 &&
         std::ranges::contains(stored.fields, "metadata", &FileField::name) &&
         std::ranges::contains(stored.fields, "value", &FileField::name);
}

class Projector {
 public:
  explicit Projector(const MissingValue& missing) : missing_(missing) {}

  // `access(i)` is the SQL for the i-th of `stored`.
  template <typename Access>
  std::string field(const Field& wanted, const std::vector<FileField>& stored, Access access) {
    const auto found = std::ranges::find(stored, wanted.id, &FileField::id);
    if (found != stored.end()) return convert(access(found - stored.begin()), *found, wanted);
    return missing_(wanted);
  }

 private:
  // Returns `value` itself where the file already has the wanted shape.
  std::string convert(const std::string& value, const FileField& stored, const Field& wanted) {
    const Type& type = wanted.type;
    if (type.kind == Kind::Unknown) return sql::cast("NULL", type);
    if (stored.kind == Kind::Other && !type.nested()) {
      if (auto converted = convert_leaf(value, stored.leaf_type, type)) return *converted;
    } else if (type.kind == Kind::Variant && is_unshredded_variant(stored)) {
      return std::format("variant_bytes_to_variant({0}.metadata || {0}.value)", "(" + value + ")");
    } else if (stored.kind == type.kind) {
      return type.kind == Kind::Struct ? convert_struct(value, stored, type)
                                       : convert_items(value, stored, type);
    }
    throw Error(std::format("column {} is {}, but a data file holds it as {}", wanted.name,
                            type.text(),
                            stored.leaf_type.empty() ? "a nested type" : stored.leaf_type));
  }

  std::string convert_struct(const std::string& value, const FileField& stored, const Type& type) {
    const auto access = [&](size_t i) {
      return std::format("struct_extract_at({}, {})", value, i + 1);
    };
    bool unchanged = stored.fields.size() == type.fields.size();
    Strings members;
    for (const Field& member : type.fields) {
      const size_t at = members.size();
      const std::string read = field(member, stored.fields, access);
      unchanged = unchanged && read == access(at) && stored.fields[at].name == member.name;
      members.push_back(std::format("{} := {}", sql::name(member.name), read));
    }
    if (unchanged) return value;
    return std::format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value, join(members));
  }

  std::string convert_items(const std::string& value, const FileField& stored, const Type& type) {
    const std::string item = std::format("item{}", lambdas_++);
    if (type.kind == Kind::List) {
      const std::string element = convert(item, stored.fields[0], type.fields[0]);
      return element == item
                 ? value
                 : std::format("list_transform({}, lambda {}: {})", value, item, element);
    }
    const std::string stored_key = std::format("struct_extract_at({}, 1)", item);
    const std::string stored_value = std::format("struct_extract_at({}, 2)", item);
    const std::string key = convert(stored_key, stored.fields[0], type.fields[0]);
    const std::string mapped = convert(stored_value, stored.fields[1], type.fields[1]);
    if (key == stored_key && mapped == stored_value) return value;
    return std::format(
        "map_from_entries(list_transform(map_entries({}), lambda {}: {{k: {}, v: {}}}))", value,
        item, key, mapped);
  }

  const MissingValue& missing_;
  int lambdas_ = 0;
};

// Which of its two defaults a struct's field takes when the struct's own default leaves it out.
using DefaultKind = Json Field::*;

std::string value_sql(const Type& type, const Json& value, DefaultKind kind);

std::string list_sql(const Type& element, const Json& values, DefaultKind kind) {
  Strings items;
  for (const Json& value : values) items.push_back(value_sql(element, value, kind));
  return std::format("[{}]", join(items));
}

std::string value_sql(const Type& type, const Json& value, DefaultKind kind) {
  if (value.is_null()) return sql::cast("NULL", type);
  if (type.kind == Kind::List) return sql::cast(list_sql(type.fields[0].type, value, kind), type);
  if (type.kind == Kind::Map) {
    return sql::cast(
        std::format("map({}, {})", list_sql(type.fields[0].type, member(value, "keys"), kind),
                    list_sql(type.fields[1].type, member(value, "values"), kind)),
        type);
  }
  if (type.kind == Kind::Struct) {
    Strings members;
    for (const Field& field : type.fields) {
      const Json& given = member(value, std::to_string(field.id));
      members.push_back(
          std::format("{} := {}", sql::name(field.name),
                      value_sql(field.type, given.is_null() ? field.*kind : given, kind)));
    }
    return std::format("struct_pack({})", join(members));
  }
  const Value parsed =
      from_text(type, value.is_string() ? value.get<std::string>() : dump_json(value));
  if (is_null(parsed))
    throw Error(std::format("the default {} is not a valid {}", dump_json(value), type.text()));
  return sql::literal(type, parsed);
}

}  // namespace

const Type* find_unreadable(const Type& type) {
  const bool empty_struct = type.kind == Kind::Struct && type.fields.empty();
  if (type.kind == Kind::Other || empty_struct) return &type;
  for (const Field& field : type.fields) {
    // Only a column's own type keeps its reference system.
    if (field.type.spatial() && !is_plain_geometry(field.type)) return &field.type;
    if (const Type* found = find_unreadable(field.type)) return found;
  }
  return nullptr;
}

std::string default_sql(const Type& type, const Json& value) {
  return value_sql(type, value, &Field::write_default);
}

std::string initial_default_sql(const Field& field) {
  return value_sql(field.type, field.initial_default, &Field::initial_default);
}

std::string project_column(const Field& column, const std::vector<FileField>& file_columns,
                           const MissingValue& missing, const std::string& table_name) {
  if (const Type* unreadable = find_unreadable(column.type)) {
    const std::string message = std::format(
        "table {}: column {} holds the type {}, which is not supported; leave the column out",
        table_name, column.name, unreadable->text());
    return std::format("CAST(error({}) AS VARCHAR)", sql::text(message));
  }
  std::string value;
  try {
    value = Projector(missing).field(column, file_columns,
                                     [](size_t i) { return std::format("c{}", i); });
  } catch (const Error& error) {
    value = sql::cast(std::format("error({})", sql::text(error.at("table " + table_name).what())),
                      column.type);
  }
  return column.type.spatial() ? with_system_sql(value, column.type) : value;
}

}  // namespace reble::duck
