#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace reble {

enum class Kind : uint8_t {
  Boolean,
  Int,
  Long,
  Float,
  Double,
  Decimal,
  Date,
  Time,
  Timestamp,
  TimestampTz,
  TimestampNs,
  TimestampTzNs,
  String,
  Uuid,
  Fixed,
  Binary,
  Unknown,  // Version 3's type whose every value is null.
  Variant,
  Geometry,
  Geography,
  Struct,
  List,
  Map,
  Other,  // Kept by name, so that tables with such a column still load.
};

struct Field;

struct Type {
  Kind kind = Kind::Struct;
  int size = 0;  // A decimal's precision, or a fixed's length.
  int scale = 0;
  // A struct's fields, a list's element, or a map's key and value.
  std::vector<Field> fields;
  std::string other_name;  // Also a spatial type's whole text, with its reference system.

  [[nodiscard]] bool nested() const {
    return kind == Kind::Struct || kind == Kind::List || kind == Kind::Map;
  }
  // DuckDB reports wrong bounds for these, so we write none, and trust none: 1.0.0 wrote them.
  [[nodiscard]] bool is_wide_decimal() const { return kind == Kind::Decimal && size > 18; }
  [[nodiscard]] bool spatial() const { return kind == Kind::Geometry || kind == Kind::Geography; }
  [[nodiscard]] bool floating() const { return kind == Kind::Float || kind == Kind::Double; }
  // "long", "decimal(9, 2)", "list<struct<a: int>>". Shows no field ids.
  [[nodiscard]] std::string text() const;
  bool operator==(const Type& other) const;
};

struct Field {
  int id = 0;
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  Json initial_default;
  Json write_default;

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

struct Schema {
  int id = 0;
  Fields fields;
  std::vector<int> identifier_ids;

  [[nodiscard]] bool same_columns(const Schema& other) const {
    return fields == other.fields && identifier_ids == other.identifier_ids;
  }
};

Type list_of(Type element);
Type map_of(Type key, Type value);

// Among these fields only. The exact spelling wins over one in another case.
const Field* find_named(const Fields& fields, std::string_view name);
const Field* find_id(const Fields& fields, int id);
// The fields from the top level down to the one with this id; empty when there is none.
std::vector<const Field*> path_to(const Fields& fields, int id);
// "address.zip"
std::string dotted_name(const std::vector<const Field*>& path);
// Visits every field at every depth, parents first.
void for_each_field(const Fields& fields, const std::function<void(const Field&)>& visit);
// At any depth.
bool holds_kind(const Fields& fields, Kind kind);
int highest_field_id(const Fields& fields);
// The first table format version that has all of these types.
int lowest_format_version(const Fields& fields);

// Whether the spec lets a column of one primitive type become the other under the same id.
bool can_promote(const Type& from, const Type& to);

Type parse_primitive(std::string_view name);
Type type_from_json(const Json& json);
Json to_json(const Type& type);
Json to_json(const Schema& schema);
Schema schema_from_json(const Json& json);

}  // namespace reble
