#include "engine/imported_files.h"

#include <format>
#include <ranges>
#include <set>

#include "engine/duckdb/table_files.h"
#include "iceberg/name_mapping.h"

namespace reble {
namespace {

std::vector<duck::FileGroup> groups_without_ids(DuckDbSession& session,
                                                std::span<const DataFile* const> files) {
  auto groups = duck::group_by_layout(
      session.connection(), duck::checked_paths(session.connection(), session.storage(), files));
  std::erase_if(groups, [](const duck::FileGroup& group) {
    return std::ranges::any_of(group.columns,
                               [](const duck::FileField& field) { return field.id >= 0; });
  });
  return groups;
}

std::map<std::string, DataFile> retained_data_files(Storage& storage, const TableMetadata& table) {
  std::map<std::string, DataFile> files;
  std::set<std::string> manifests;
  const std::vector<int> no_statistics;
  for (const Snapshot& snapshot : table.snapshots) {
    for (const ManifestFile& manifest : read_manifest_list(storage, snapshot)) {
      if (manifest.holds_deletes || !manifests.insert(manifest.path).second) continue;
      for (const ManifestEntry& entry : read_manifest(storage, manifest, table, &no_statistics))
        files.try_emplace(entry.file.path, entry.file);
    }
  }
  return files;
}

std::string first_with_other_id(const std::vector<duck::FileField>& before,
                                const std::vector<duck::FileField>& after) {
  for (const auto& [was, is] : std::views::zip(before, after)) {
    if (was.id < 0) continue;
    if (was.id != is.id) return was.name;
    if (const std::string inner = first_with_other_id(was.fields, is.fields); !inner.empty())
      return was.name + "." + inner;
  }
  return {};
}

}  // namespace

std::vector<size_t> imported_tasks(DuckDbSession& session, const Scan& scan) {
  std::vector<const DataFile*> files;
  for (const ScanTask& task : scan.tasks) files.push_back(&task.file);
  std::vector<size_t> tasks;
  for (const duck::FileGroup& group : groups_without_ids(session, files))
    tasks.append_range(group.files);
  std::ranges::sort(tasks);
  return tasks;
}

std::string misread_column(Engine& engine, Storage& storage, const TableMetadata& table,
                           const Json& mapping) {
  const Json present = name_mapping(table.properties);
  if (keeps_meanings(present, mapping)) return {};
  const auto retained = retained_data_files(storage, table);
  std::vector<const DataFile*> files;
  for (const DataFile& file : retained | std::views::values) files.push_back(&file);
  DuckDbSession session(engine, storage);
  for (duck::FileGroup& group : groups_without_ids(session, files)) {
    std::vector<duck::FileField> remapped = group.columns;
    duck::apply_name_mapping(group.columns, present);
    duck::apply_name_mapping(remapped, mapping);
    if (std::string name = first_with_other_id(group.columns, remapped); !name.empty()) return name;
  }
  return {};
}

}  // namespace reble
