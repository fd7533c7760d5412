#include "engine/duckdb/spatial.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

constexpr std::string_view kDefaultSystem = "OGC:CRS84";
constexpr std::string_view kWholeType = "iceberg:";

// Empty for a geography, and unless the name is an authority and a code.
std::string simple_system(const Type& type) {
  if (type.kind != Kind::Geometry) return {};
  const Strings words = split_list(type.other_name, "()");
  const std::string system = words.size() > 1 ? words[1] : std::string(kDefaultSystem);
  return words.size() <= 2 && underscored(system, ":") == system && split(system, ':').size() == 2
             ? system
             : "";
}

}  // namespace

bool is_plain_geometry(const Type& type) { return same_name(simple_system(type), kDefaultSystem); }

std::string with_system_sql(const std::string& geometry, const Type& type) {
  if (is_plain_geometry(type)) return geometry;
  const std::string system = simple_system(type);
  return std::format(
      "st_setcrs({}, {})", geometry,
      sql::text(system.empty() ? std::string(kWholeType) + to_hex(type.other_name) : system));
}

Type spatial_type(const std::string& system) {
  if (system.empty() || same_name(system, kDefaultSystem)) return parse_primitive("geometry");
  if (system.starts_with(kWholeType))
    return parse_primitive(from_hex(system.substr(kWholeType.size())).value_or(system));
  const Type named = parse_primitive(std::format("geometry({})", system));
  return simple_system(named).empty()
             ? Type{.kind = Kind::Other, .other_name = "GEOMETRY whose system has no short name"}
             : named;
}

// DuckDB would mark a geography as a geometry, and give it bounds that hold only on a plane.
bool can_mark_in_parquet(const Type& type) { return !simple_system(type).empty(); }

std::string stored_spatial_sql(const std::string& geometry, const Type& type) {
  return !can_mark_in_parquet(type) ? std::format("CAST({} AS BLOB)", geometry)
                                    : with_system_sql(sql::cast(geometry, type), type);
}

}  // namespace reble::duck
