#include "engine/duckdb/table_files.h"

#include <format>

namespace reble::duck {

std::string engine_path(Storage& storage, const std::string& location) {
  return std::filesystem::absolute(storage.engine_path(location));
}

std::vector<FileGroup> identified_groups(Connection& connection, const TableMetadata& table,
                                         const Strings& paths) {
  std::vector<FileGroup> groups = group_by_layout(connection, paths);
  for (FileGroup& group : groups) {
    if (std::ranges::any_of(group.columns, [](const FileField& field) { return field.id >= 0; }))
      continue;
    const std::string mapping = property(table.properties, "schema.name-mapping.default");
    if (mapping.empty()) {
      throw Error(std::format("{} has no field ids, and the table has no name mapping",
                              paths[group.files.front()]),
                  "set the table property schema.name-mapping.default");
    }
    apply_name_mapping(group.columns, parse_json(mapping));
  }
  return groups;
}

std::string per_file_sql(const FileGroup& group, const std::function<std::string(size_t)>& value) {
  Strings values;
  for (const size_t file : group.files) values.push_back(value(file));
  if (std::ranges::count(values, values.front()) == std::ssize(values)) return values.front();
  return std::format("([{}])[CAST(f.file_index AS BIGINT) + 1]", join(values));
}

}  // namespace reble::duck
