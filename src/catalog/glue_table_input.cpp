#include <format>

#include "base/unicode.h"
#include "catalog/glue_catalog.h"

namespace reble {
namespace {

// For Athena and the console, which show these and not the Iceberg schema.
std::string hive_type(const Type& type) {
  switch (type.kind) {
    case Kind::Boolean:
    case Kind::Int:
    case Kind::Float:
    case Kind::Double:
    case Kind::Date: return type.text();
    case Kind::Long: return "bigint";
    case Kind::Decimal: return std::format("decimal({},{})", type.size, type.scale);
    case Kind::Timestamp:
    case Kind::TimestampTz:
    case Kind::TimestampNs:
    case Kind::TimestampTzNs: return "timestamp";
    case Kind::Fixed:
    case Kind::Binary: return "binary";
    case Kind::List: return std::format("array<{}>", hive_type(type.fields[0].type));
    case Kind::Map:
      return std::format("map<{},{}>", hive_type(type.fields[0].type),
                         hive_type(type.fields[1].type));
    case Kind::Struct: {
      Strings parts;
      for (const Field& field : type.fields)
        parts.push_back(field.name + ":" + hive_type(field.type));
      return std::format("struct<{}>", join(parts, ","));
    }
    default: return "string";
  }
}

Json glue_columns(const Schema& schema, const Json& before) {
  constexpr size_t max_comment = 255;
  Json columns = Json::array();
  for (const Field& field : schema.fields) {
    Json column = {{"Name", field.name},
                   {"Type", hive_type(field.type)},
                   {"Parameters",
                    {{"iceberg.field.id", std::to_string(field.id)},
                     {"iceberg.field.optional", field.required ? "false" : "true"},
                     {"iceberg.field.current", "true"}}}};
    for (const Json& old : before) {
      if (same_name(old.value("Name", ""), field.name) && old.contains("Comment"))
        column["Comment"] = old.at("Comment");
    }
    if (!field.doc.empty())
      column["Comment"] = utf8_prefix(join(split_list(field.doc, "\r\n"), " "), max_comment);
    columns.push_back(column);
  }
  return columns;
}

}  // namespace

Json glue_table_input(const Table& table, const Json& entry) {
  Json input = {{"Name", lower(table.name.name)}, {"TableType", "EXTERNAL_TABLE"}};
  for (const char* key : {"Description", "Owner", "Retention", "Parameters", "StorageDescriptor"}) {
    if (!member(entry, key).is_null()) input[key] = entry.at(key);
  }
  const Json previous = member(member(entry, "Parameters"), "metadata_location");
  if (previous.is_string() && previous != table.metadata_location)
    input["Parameters"]["previous_metadata_location"] = previous;
  input["Parameters"]["table_type"] = "ICEBERG";
  input["Parameters"]["metadata_location"] = table.metadata_location;
  input["StorageDescriptor"]["Location"] = table.metadata.location;
  input["StorageDescriptor"]["Columns"] = glue_columns(
      table.metadata.current_schema(), member(member(entry, "StorageDescriptor"), "Columns"));
  return input;
}

}  // namespace reble
