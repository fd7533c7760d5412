#include "engine/duckdb/table_files.h"

#include <format>
#include <map>

#include "engine/duckdb/sql_text.h"
#include "storage/store_kind.h"

namespace reble::duck {
namespace {

bool is_parquet(const DataFile& file) { return same_name(file.format, "parquet"); }

// Their rows are counted as they are read.
void open_row_files(Connection& connection, Storage& storage,
                    std::span<const DataFile* const> files, const Strings& paths) {
  std::vector<size_t> unknown;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!is_parquet(*files[i]) && !connection.row_files().contains(paths[i])) unknown.push_back(i);
  }
  if (unknown.empty()) return;
  formats::RowFiles opened(unknown.size());
  parallel_for(
      unknown.size(),
      [&](size_t i) {
        opened[i] = std::make_shared<formats::StoredRows>(storage, *files[unknown[i]]);
      },
      storage.parallel_reads(files.front()->path));
  for (const auto& [i, file] : std::views::zip(unknown, opened))
    connection.row_files()[paths[i]] = file;
}

}  // namespace

std::string engine_path(Connection& connection, Storage& storage, const std::string& location) {
  std::string path = storage.engine_path(location);
  if (!ObjectPath::parse(path)) return std::filesystem::absolute(path);
  connection.reach_object_stores(storage);
  return path;
}

Strings checked_paths(Connection& connection, Storage& storage,
                      std::span<const DataFile* const> files) {
  if (files.empty()) return {};
  Strings paths;
  Strings quoted;
  std::vector<SizedFile> sized;
  std::map<std::string, int64_t> rows;
  for (const DataFile* file : files) {
    const std::string& path = paths.emplace_back(engine_path(connection, storage, file->path));
    if (!is_parquet(*file)) {
      rows[path] = file->record_count;
      continue;
    }
    if (const auto known = connection.footers().row_counts.find(path)) {
      rows[path] = *known;
    } else {
      quoted.push_back(sql::path(path));
    }
    sized.push_back({file->path, file->size_bytes});
  }
  open_row_files(connection, storage, files, paths);
  storage.expect_engine_reads(sized);
  naming_damaged_file(connection, paths, [&] {
    if (quoted.empty()) return;
    for (const Json& row : connection.rows(std::format(
             "SELECT file_name, num_rows FROM parquet_file_metadata([{}])", join(quoted))))
      connection.footers().row_counts.remember(row[0], rows[row[0]] = row[1]);
  });
  for (size_t i = 0; i < files.size(); ++i) {
    // Some sound tables understate the rows of an equality delete file.
    const bool lenient = files[i]->content == Content::EqualityDeletes;
    if (rows[paths[i]] == files[i]->record_count ||
        (lenient && rows[paths[i]] > files[i]->record_count))
      continue;
    throw Error(std::format("{} has {}, and its manifest says {}", paths[i],
                            counted(rows[paths[i]], "row"), files[i]->record_count),
                "restore the file, or roll the table back");
  }
  return paths;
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
