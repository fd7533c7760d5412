#include "engine/duckdb/conform.h"

#include <format>

#include "engine/duckdb/sql_text.h"

namespace reble::duck {

std::string lacks_required(const std::string& value, const Field& field, int depth) {
  Strings conditions;
  const std::string item = std::format("item{}", depth);
  for (const Field& part : field.type.fields) {
    if (field.type.kind == Kind::Struct) {
      const std::string inner = lacks_required(
          std::format("struct_extract({}, {})", value, sql::text(part.name)), part, depth);
      if (!inner.empty())
        conditions.push_back(std::format("({} IS NOT NULL AND ({}))", value, inner));
    } else if (const std::string inner = lacks_required(item, part, depth + 1);
               !inner.empty() && part.name != "key") {
      conditions.push_back(
          std::format("len(list_filter({}, lambda {}: {})) > 0",
                      field.type.kind == Kind::Map ? std::format("map_values({})", value) : value,
                      item, inner));
    }
  }
  if (field.required) conditions.push_back(value + " IS NULL");
  return join(conditions, " OR ");
}

// Without the casts DuckDB would store a HUGEINT as a double, and an ENUM as something Iceberg
// lacks.
std::string conforming_select(const Relation& source, const Schema& schema) {
  Strings columns;
  for (const Field& column : schema.fields) {
    std::string value = sql::cast(std::format("q.c{}", columns.size()), column.type);
    if (const std::string missing = lacks_required(value, column, 0); !missing.empty()) {
      const std::string message =
          std::format("column {} has a NULL, but the table has it as required", column.name);
      value = std::format("CASE WHEN {} THEN error({}) ELSE {} END", missing, sql::text(message),
                          value);
    }
    columns.push_back(std::format("{} AS {}", value, sql::name(column.name)));
  }
  return std::format("SELECT {} FROM {}", join(columns), source.from);
}

}  // namespace reble::duck
