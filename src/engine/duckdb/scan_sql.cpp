#include "engine/duckdb/scan_sql.h"

#include <format>
#include <ranges>

#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"

namespace reble::duck {
namespace {

void refuse_names_that_differ_by_case(const Fields& fields) {
  std::map<std::string, std::string> seen;
  for (const Field& field : fields) {
    if (const auto [first, is_new] = seen.try_emplace(lower(field.name), field.name); !is_new) {
      throw Error(
          std::format("DuckDB cannot tell the columns {} and {} apart", first->second, field.name),
          "rename one of them");
    }
    refuse_names_that_differ_by_case(field.type.fields);
  }
}

void identify_columns(FileGroup& group, const TableMetadata& table, const std::string& example) {
  if (std::ranges::any_of(group.columns, [](const FileField& field) { return field.id >= 0; }))
    return;
  const std::string mapping = property(table.properties, "schema.name-mapping.default");
  if (mapping.empty()) {
    throw Error(std::format("{} has no field ids, and the table has no name mapping", example),
                "set the table property schema.name-mapping.default");
  }
  apply_name_mapping(group.columns, parse_json(mapping));
}

// Files taken over from Hive keep an identity partition's value in the manifest alone.
std::optional<std::string> partition_constant(const Scan& scan, const FileGroup& group,
                                              const Field& field) {
  Strings values;
  bool any = false;
  for (const size_t index : group.files) {
    const DataFile& file = scan.tasks[index].file;
    const auto& spec = scan.state.table->metadata.spec(file.spec_id).fields;
    const auto source = std::ranges::find_if(spec, [&](const PartitionField& partition) {
      return partition.source_id == field.id && partition.transform.op == Transform::Op::Identity;
    });
    if (source == spec.end()) {
      values.push_back(default_sql(field.type, field.initial_default));
      continue;
    }
    any = true;
    values.push_back(sql::literal(field.type, file.partition[source - spec.begin()]));
  }
  if (!any) return std::nullopt;
  return std::format("([{}])[CAST(f.file_index AS BIGINT) + 1]", join(values));
}

std::string group_sql(const Scan& scan, const FileGroup& group, const Strings& paths) {
  const MissingValue missing = [&](const Field& field) {
    return partition_constant(scan, group, field);
  };
  Strings columns;
  for (const Field& column : scan.state.schema().fields) {
    columns.push_back(std::format(
        "{} AS {}", project_column(column, group.columns, missing, scan.state.table->name.text()),
        sql::name(column.name)));
  }
  return std::format("SELECT {} FROM {}", join(columns), read_group_sql(group, paths));
}

}  // namespace

std::string engine_path(Storage& storage, const std::string& location) {
  return std::filesystem::absolute(storage.engine_path(location));
}

std::string empty_sql(const Fields& columns) {
  Strings nulls;
  for (const Field& column : columns) {
    const Type type =
        find_unreadable(column.type) == nullptr ? column.type : Type{.kind = Kind::String};
    nulls.push_back(std::format("{} AS {}", sql::cast("NULL", type), sql::name(column.name)));
  }
  return std::format("SELECT {} WHERE false", join(nulls));
}

std::string scan_sql(Connection& connection, Storage& storage, const Scan& scan) {
  try {
    refuse_names_that_differ_by_case(scan.state.schema().fields);
    if (scan.tasks.empty()) return empty_sql(scan.state.schema().fields);
    Strings paths;
    for (const ScanTask& task : scan.tasks) paths.push_back(engine_path(storage, task.file.path));
    Strings parts;
    for (FileGroup& group : group_by_layout(connection, paths)) {
      identify_columns(group, scan.state.table->metadata, paths[group.files.front()]);
      parts.push_back(group_sql(scan, group, paths));
    }
    return join(parts, " UNION ALL ");
  } catch (const Error& error) {
    throw error.at("table " + scan.state.table->name.text());
  }
}

}  // namespace reble::duck
