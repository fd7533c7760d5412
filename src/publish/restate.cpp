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
  std::string copy = std::format("{}/{}.parquet", table.metadata.data_folder(), random_uuid());
  transaction.own_file(table.name, copy);
  storage.write(copy, storage.read(path));
  return copy;
}

}  // namespace

Snapshot restate(Transaction& transaction, Storage& storage, const TableState& built,
                 SnapshotId parent, Properties summary) {
  const Table& table = *built.table;
  const TableState below{built.table, parent, built.schema_id};
  summary[kSameRowsKey] = std::to_string(rows_version(built));
  SnapshotRequest request{
      .parent_id = parent, .schema_id = built.schema_id, .summary = std::move(summary)};
  if (rows_version(below) == rows_version(built)) return transaction.add_snapshot(table, request);

  // Marks a cherry-pick, so that Java's expiry of the snapshot that wrote the files spares them.
  request.summary["source-snapshot-id"] = property(built.snapshot()->summary, "source-snapshot-id",
                                                   std::to_string(built.snapshot()->id));
  const Scan present = plan_scan(storage, below);
  for (const ScanTask& task : present.tasks) request.removed.insert(task.file.path);
  std::vector<DataFile> files;
  for (ManifestEntry& entry : live_entries(storage, table.metadata, *built.snapshot())) {
    if (present.deletes.empty() && request.removed.erase(entry.file.path) > 0) continue;
    if (entry.snapshot_id != built.snapshot_id)
      entry.file.path = copy_file(transaction, storage, table, entry.file.path);
    files.push_back(std::move(entry.file));
  }
  if (request.removed.size() == present.tasks.size()) request.parent_files = ParentFiles::Drop;
  request.files = files;
  return transaction.add_snapshot(table, request);
}

}  // namespace reble
