#include "publish/restate.h"

#include <format>

#include "base/ids.h"
#include "iceberg/scan.h"
#include "publish/provenance.h"

namespace reble {
namespace {

// Java's expiry deletes a file that any ancestor removed, even if a later commit adds it again.
std::string copy_file(Transaction& transaction, Storage& storage, const Table& table,
                      const std::string& path) {
  std::string copy = std::format("{}/{}{}", table.metadata.data_folder(), random_uuid(),
                                 path.ends_with(".puffin") ? ".puffin" : ".parquet");
  transaction.own_file(table.name, copy);
  storage.write(copy, storage.read(path));
  return copy;
}

// The paths of each data file's delete files.
std::map<std::string, std::set<std::string>> deletes_by_file(const Scan& scan) {
  std::map<std::string, std::set<std::string>> files;
  for (const ScanTask& task : scan.tasks) {
    std::set<std::string>& paths = files[task.file.path];
    for (const uint32_t position : task.deletes) paths.insert(scan.deletes[position].file.path);
  }
  return files;
}

Error cannot_restate(const Table& table) {
  return {
      Exit::Blocked,
      std::format("drift: the files of {} were rearranged during the command", table.name.text()),
      "try again"};
}

}  // namespace

bool has_lost_footing(const TableState& built, const TableState& base) {
  const Snapshot* snapshot = built.snapshot();
  return snapshot != nullptr && snapshot->parent_id != base.snapshot_id &&
         number_property(snapshot->summary, "total-delete-files", 0) > 0 &&
         rows_version(built) != rows_version(base);
}

Snapshot restate(Transaction& transaction, Storage& storage, const TableState& built,
                 SnapshotId parent, Properties summary, std::span<const DataFile> added,
                 const std::set<std::string>& removed) {
  const Table& table = *built.table;
  const TableState below{built.table, parent, built.schema_id};
  const bool has_same_rows = added.empty() && removed.empty();
  if (has_same_rows) summary[kSameRowsKey] = std::to_string(rows_version(built));
  SnapshotRequest request{
      .parent_id = parent, .schema_id = built.schema_id, .summary = std::move(summary)};
  if (has_same_rows && rows_version(below) == rows_version(built))
    return transaction.add_snapshot(table, request);

  // Marks a cherry-pick, so that Java's expiry of the snapshot that wrote the files spares them.
  request.summary["source-snapshot-id"] = property(built.snapshot()->summary, "source-snapshot-id",
                                                   std::to_string(built.snapshot()->id));
  const bool is_under_ref = std::ranges::any_of(table.metadata.refs, [&](const auto& ref) {
    return ref.second.snapshot_id == built.snapshot_id;
  });
  const auto had = deletes_by_file(plan_scan(storage, below));
  const auto has = deletes_by_file(plan_scan(storage, built));
  std::set<std::string> new_deletes;
  std::set<std::string> old_deletes;
  request.removed.insert_range(had | std::views::keys);
  for (const auto& [path, deletes] : has) {
    if (removed.contains(path)) continue;
    if (had.contains(path) && (!deletes.empty() || had.at(path).empty())) {
      request.removed.erase(path);
      std::ranges::set_difference(had.at(path), deletes,
                                  std::inserter(old_deletes, old_deletes.end()));
      std::ranges::set_difference(deletes, had.at(path),
                                  std::inserter(new_deletes, new_deletes.end()));
    } else if (!deletes.empty()) {
      throw cannot_restate(table);
    }
  }
  std::vector<DataFile> files;
  for (ManifestEntry& entry : live_entries(storage, table.metadata, *built.snapshot())) {
    DataFile& file = entry.file;
    const bool is_kept = had.contains(file.path) && !request.removed.contains(file.path);
    if (file.content == Content::Data ? is_kept || removed.contains(file.path)
                                      : !new_deletes.contains(file.path))
      continue;
    // With a new sequence number, it would reach rows that came after it.
    if (file.content == Content::EqualityDeletes) throw cannot_restate(table);
    if (entry.snapshot_id != built.snapshot_id || !is_under_ref)
      file.path = copy_file(transaction, storage, table, file.path);
    files.push_back(std::move(file));
  }
  if (request.removed.size() == had.size()) request.parent_files = ParentFiles::Drop;
  request.removed.merge(old_deletes);
  // It would miss the rows that are added again here, or name their files by the old paths.
  const auto is_delete_file = [](const DataFile& file) { return file.content != Content::Data; };
  if (!files.empty() && std::ranges::any_of(added, is_delete_file)) throw cannot_restate(table);
  files.append_range(added);
  request.files = files;
  return transaction.add_snapshot(table, request);
}

}  // namespace reble
