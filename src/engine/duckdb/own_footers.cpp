#include "engine/duckdb/own_footers.h"

#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

// None for a type whose elements are left for DuckDB to tell.
std::optional<Json> converted_type(Kind kind) {
  switch (kind) {
    case Kind::Boolean:
    case Kind::Float:
    case Kind::Double: return Json();
    case Kind::Int: return "INT_32";
    case Kind::Long: return "INT_64";
    case Kind::Decimal: return "DECIMAL";
    case Kind::Date: return "DATE";
    case Kind::Timestamp:
    case Kind::TimestampTz: return "TIMESTAMP_MICROS";
    case Kind::String: return "UTF8";
    default: return std::nullopt;
  }
}

// With the members that file_layout.cpp asks for, in its order.
Json footer_element(const std::string& name, const Json& id, const char* repetition,
                    const Json& converted, const Json& type, const Json& children) {
  return {{"name", name},
          {"field_id", id},
          {"repetition_type", repetition},
          {"converted_type", converted},
          {"duckdb_type", type},
          {"num_children", children}};
}

}  // namespace

void remember_own_footer(Footers& footers, const std::string& path, int64_t rows,
                         const Fields& columns) {
  footers.row_counts.remember(path, rows);
  Json layout = Json::array();
  layout.push_back(
      footer_element("duckdb_schema", nullptr, "REQUIRED", nullptr, nullptr, columns.size()));
  for (const Field& column : columns) {
    const std::optional<Json> converted = converted_type(column.type.kind);
    if (!converted) return;
    layout.push_back(footer_element(column.name, column.id, "OPTIONAL", *converted,
                                    sql::type(column.type), nullptr));
  }
  footers.layouts.remember(path, std::make_shared<const Json>(std::move(layout)));
}

}  // namespace reble::duck
