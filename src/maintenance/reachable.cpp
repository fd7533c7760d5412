#include "maintenance/reachable.h"

#include "base/files.h"
#include "base/threads.h"
#include "iceberg/manifest.h"
#include "publish/provenance.h"
#include "storage/local_storage.h"
#include "storage/object_store.h"

namespace reble {

std::string PathSpeller::operator()(const std::string& location) {
  if (const auto path = ObjectPath::parse(location)) return path->text();
  if (location.contains("://") && !location.starts_with("file:")) return location;
  const fs::path path = fs::absolute(local_path(location));
  const auto [folder, is_new] = real_folders_.try_emplace(path.parent_path());
  if (is_new) {
    std::error_code failure;
    folder->second = fs::weakly_canonical(path.parent_path(), failure);
    if (failure) folder->second = path.parent_path().lexically_normal();
  }
  return fs::path(folder->second) / path.filename();
}

std::string folder_prefix(const std::string& folder) {
  const std::string inside = PathSpeller()(folder + (folder.ends_with('/') ? "x" : "/x"));
  return inside.substr(0, inside.size() - 1);
}

bool is_metadata_file(std::string_view path) {
  return path.ends_with(".metadata.json") || path.ends_with(".metadata.json.gz");
}

void Reach::note(SizedFile file, FileSet& fresh) {
  std::string spelt = spell_(file.location);
  if (seen_.insert(spelt).second) fresh.emplace(std::move(spelt), std::move(file));
}

FileSet Reach::add(const TableMetadata& table) {
  FileSet fresh;
  const size_t threads = storage_.parallel_reads(table.location);
  std::vector<const Snapshot*> snapshots;
  for (const Snapshot& snapshot : table.snapshots) {
    if (snapshot.manifest_list.empty() || !seen_.contains(spell_(snapshot.manifest_list)))
      snapshots.push_back(&snapshot);
    if (!snapshot.manifest_list.empty()) note({snapshot.manifest_list}, fresh);
    for (SizedFile& file : kept_files(snapshot)) note(std::move(file), fresh);
  }
  std::mutex mutex;
  std::vector<ManifestFile> manifests;
  parallel_for(
      snapshots.size(),
      [&](size_t i) {
        throw_if_interrupted();
        std::vector<ManifestFile> listed = read_manifest_list(storage_, *snapshots[i]);
        const std::scoped_lock lock(mutex);
        for (ManifestFile& manifest : listed) {
          const size_t before = fresh.size();
          note({manifest.path, manifest.length}, fresh);
          if (fresh.size() > before) manifests.push_back(std::move(manifest));
        }
      },
      threads);
  const std::vector<int> no_statistics;
  parallel_for(
      manifests.size(),
      [&](size_t i) {
        throw_if_interrupted();
        const std::vector<ManifestEntry> entries =
            read_manifest(storage_, manifests[i], table, &no_statistics);
        const std::scoped_lock lock(mutex);
        for (const ManifestEntry& entry : entries)
          note({entry.file.path, entry.file.size_bytes}, fresh);
      },
      threads);
  for (const char* kind : kStatisticsMembers) {
    for (const Json& file : member(table.other_members, kind))
      note({file.at("statistics-path"),
            optional_member<int64_t>(file, "file-size-in-bytes").value_or(0)},
           fresh);
  }
  return fresh;
}

Removal remove_files(Storage& storage, const std::vector<SizedFile>& files) {
  Removal removal;
  std::mutex mutex;
  parallel_for(
      files.size(),
      [&](size_t i) {
        throw_if_interrupted();
        const bool has_failed = !storage.remove(files[i].location);
        const bool is_gone = !has_failed && !storage.keeps_removed(files[i].location);
        const std::scoped_lock lock(mutex);
        removal.files += is_gone ? 1 : 0;
        removal.bytes += is_gone ? files[i].size : 0;
        if (has_failed) removal.failed.push_back(files[i].location);
      },
      files.empty() ? 1 : storage.parallel_reads(files.front().location));
  return removal;
}

TablePtr find_folder_mate(const Table& table, std::span<const TablePtr> tables) {
  const auto folders_of = [](const TableMetadata& metadata) {
    return std::array{folder_prefix(metadata.data_folder()),
                      folder_prefix(metadata.metadata_folder())};
  };
  const auto own = folders_of(table.metadata);
  const auto found = std::ranges::find_if(tables, [&](const TablePtr& other) {
    if (other->name == table.name) return false;
    if (!table.metadata.uuid.empty() && other->metadata.uuid == table.metadata.uuid) return true;
    return std::ranges::any_of(folders_of(other->metadata), [&](const std::string& theirs) {
      return theirs.starts_with(own[0]) || theirs.starts_with(own[1]);
    });
  });
  return found == tables.end() ? nullptr : *found;
}

}  // namespace reble
