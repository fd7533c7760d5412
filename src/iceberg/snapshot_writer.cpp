#include "iceberg/snapshot_writer.h"

#include <format>
#include <map>
#include <ranges>

#include "base/error.h"
#include "base/ids.h"
#include "base/threads.h"

namespace reble {
namespace {

// Keeps manifests near the usual 8 MB target, so that readers can plan in parallel.
constexpr size_t kMaxEntriesPerManifest = 20'000;

// The summary's words for what goes differ between rows and the rest.
void count_file(const DataFile& file, const std::string& of_rows, const std::string& of_others,
                std::map<std::string, int64_t>& counts) {
  counts[of_others + "files-size"] += file.content_size.value_or(file.size_bytes);
  if (file.content == Content::Data) {
    counts[of_rows + "data-files"] += 1;
    counts[of_rows + "records"] += file.record_count;
    return;
  }
  const bool by_value = file.content == Content::EqualityDeletes;
  counts[of_others + "delete-files"] += 1;
  counts[of_others + (by_value ? "equality-deletes" : "position-deletes")] += file.record_count;
}

class SnapshotWriter {
 public:
  SnapshotWriter(Storage& storage, const TableMetadata& table, const SnapshotRequest& request,
                 Strings& written)
      : storage_(storage),
        table_(table),
        request_(request),
        written_(written),
        parent_(table.snapshot(request.parent_id)),
        snapshot_{.id = random_positive_id(),
                  .parent_id = parent_ != nullptr ? request.parent_id : std::nullopt,
                  .sequence_number = table.format_version > 1 ? table.last_sequence_number + 1 : 0,
                  .timestamp_ms = std::max(request.now_ms, table.last_updated_ms),
                  .summary = request.summary,
                  .schema_id = request.schema_id} {}

  Snapshot write() {
    if (request_.parent_files == ParentFiles::Keep && request_.parent_id && parent_ == nullptr)
      throw Error(
          std::format("snapshot {} expired while it was being added to", *request_.parent_id),
          "run again");
    std::vector<ManifestEntry> added;
    for (const DataFile& file : request_.files) {
      added.push_back({.status = Status::Added,
                       .snapshot_id = snapshot_.id,
                       .sequence_number = request_.compacted_from.value_or(0),
                       .file = file,
                       .inherits_sequence_number = !request_.compacted_from});
      added.back().file.first_row_id.reset();
    }
    write_manifests(added);

    std::vector<ManifestEntry> removed;
    std::vector<ManifestFile> inherited;
    if (parent_ != nullptr) inherited = read_manifest_list(storage_, *parent_);
    std::erase_if(inherited,
                  [](const ManifestFile& manifest) { return manifest.live_files() == 0; });
    if (request_.parent_files == ParentFiles::Drop) {
      // Other engines' expiry finds the files to free through these entries.
      removed = entries_of(inherited, Status::Deleted);
      write_manifests(removed);
    } else {
      if (!request_.removed.empty() || request_.compacted_from)
        removed = take_out_removed(inherited);
      carry_over(inherited);
    }
    summarise(added, removed);
    if (table_.format_version >= 3) assign_row_ids();

    snapshot_.manifest_list = new_path(std::format("snap-{}-1-{}", snapshot_.id, commit_id_));
    write_manifest_list(storage_, table_.format_version, snapshot_, manifests_);
    return snapshot_;
  }

 private:
  std::string new_path(const std::string& stem) {
    return written_.emplace_back(std::format("{}/{}.avro", table_.metadata_folder(), stem));
  }

  std::vector<ManifestEntry> entries_of(const std::vector<ManifestFile>& manifests, Status status) {
    std::vector<ManifestEntry> entries;
    // Oldest first, so that rows are read in the order in which they arrived.
    for (const ManifestFile& manifest : manifests | std::views::reverse) {
      for (ManifestEntry& entry : read_manifest(storage_, manifest, table_)) {
        entry.status = status;
        if (status == Status::Deleted) entry.snapshot_id = snapshot_.id;
        entries.push_back(std::move(entry));
      }
    }
    return entries;
  }

  void write_manifests(std::vector<ManifestEntry>& entries) {
    const auto group = [](const ManifestEntry& entry) {
      return std::pair(entry.file.content != Content::Data, entry.file.spec_id);
    };
    std::ranges::stable_sort(entries, {}, group);
    const auto same_group = [&](const auto& a, const auto& b) { return group(a) == group(b); };
    for (const auto alike : entries | std::views::chunk_by(same_group)) {
      for (const auto part : alike | std::views::chunk(kMaxEntriesPerManifest)) {
        const std::string path = new_path(std::format("{}-m{}", commit_id_, manifests_.size()));
        manifests_.push_back(write_manifest(storage_, path, table_, snapshot_, part));
      }
    }
  }

  // Rewrites the manifests that list a removed file, or a delete file for that file alone.
  std::vector<ManifestEntry> take_out_removed(std::vector<ManifestFile>& inherited) {
    // Deletion vectors share their file's path, so one goes with its data file, or for a new one.
    std::set<std::string> unmarked = request_.removed;
    for (const DataFile& file : request_.files) {
      if (file.is_deletion_vector()) unmarked.insert(file.referenced_data_file.value());
    }
    const auto goes = [&](const ManifestEntry& entry) {
      const DataFile& file = entry.file;
      return (!file.is_deletion_vector() && request_.removed.contains(file.path)) ||
             (file.referenced_data_file && unmarked.contains(*file.referenced_data_file));
    };
    std::vector<std::vector<ManifestEntry>> listed(inherited.size());
    parallel_for(
        inherited.size(),
        [&](size_t i) { listed[i] = entries_of({inherited[i]}, Status::Existing); },
        storage_.parallel_reads(table_.location));
    std::vector<ManifestEntry> removed;
    std::vector<ManifestEntry> rewritten;
    size_t next = 0;
    std::erase_if(inherited, [&](const ManifestFile& manifest) {
      std::vector<ManifestEntry> entries = std::move(listed[next++]);
      if (std::ranges::none_of(entries, goes) &&
          !(request_.compacted_from && is_small_manifest(table_, manifest)))
        return false;
      for (ManifestEntry& entry : entries) {
        if (!goes(entry)) continue;
        entry.status = Status::Deleted;
        entry.snapshot_id = snapshot_.id;
        removed.push_back(entry);
      }
      rewritten.append_range(entries | std::views::as_rvalue);
      return true;
    });
    write_manifests(rewritten);
    return removed;
  }

  // Keeps the parent's manifests, merging the small ones once there are many.
  void carry_over(const std::vector<ManifestFile>& inherited) {
    const Properties& settings = table_.properties;
    const auto is_small = [&](const ManifestFile& manifest) {
      return is_small_manifest(table_, manifest);
    };
    const bool merging = lower(property(settings, "commit.manifest-merge.enabled")) != "false" &&
                         std::ranges::count_if(inherited, is_small) >=
                             number_property(settings, "commit.manifest.min-count-to-merge", 100);
    std::vector<ManifestFile> kept;
    std::vector<ManifestFile> rewritten;
    for (const ManifestFile& manifest : inherited) {
      // Version 1 may lack the counts that a manifest list now needs.
      const bool counted = manifest.live_files() && manifest.live_rows();
      (!counted || (merging && is_small(manifest)) ? rewritten : kept).push_back(manifest);
    }
    auto entries = entries_of(rewritten, Status::Existing);
    write_manifests(entries);
    manifests_.append_range(kept);
  }

  void assign_row_ids() {
    int64_t next = table_.next_row_id;
    for (ManifestFile& manifest : manifests_) {
      if (manifest.holds_deletes || manifest.first_row_id) continue;
      manifest.first_row_id = next;
      next += manifest.live_rows().value_or(0);
    }
    snapshot_.first_row_id = table_.next_row_id;
    snapshot_.added_rows = next - table_.next_row_id;
  }

  void summarise(const std::vector<ManifestEntry>& added,
                 const std::vector<ManifestEntry>& removed) {
    std::map<std::string, int64_t> counts{{"added-data-files", 0}};
    for (const ManifestEntry& entry : added) count_file(entry.file, "added-", "added-", counts);
    for (const ManifestEntry& entry : removed)
      count_file(entry.file, "deleted-", "removed-", counts);
    const auto count = [&](const std::string& key) {
      return counts.contains(key) ? counts.at(key) : 0;
    };
    const bool from_nothing = parent_ == nullptr || request_.parent_files == ParentFiles::Drop;
    for (const std::string name : {"data-files", "records", "files-size", "delete-files",
                                   "position-deletes", "equality-deletes"}) {
      // A total that the parent did not keep stays unknown.
      const int64_t before =
          from_nothing ? 0 : number_property(parent_->summary, "total-" + name, -1);
      const int64_t gone = from_nothing ? 0 : count("deleted-" + name) + count("removed-" + name);
      if (before >= 0) counts["total-" + name] = before + count("added-" + name) - gone;
    }
    for (const auto& [key, value] : counts) snapshot_.summary[key] = std::to_string(value);
    snapshot_.summary["operation"] =
        removed.empty() && count("added-delete-files") == 0 ? "append" : "overwrite";
    if (request_.compacted_from) snapshot_.summary["operation"] = "replace";
  }

  Storage& storage_;
  const TableMetadata& table_;
  const SnapshotRequest& request_;
  Strings& written_;
  const Snapshot* parent_;
  Snapshot snapshot_;
  std::string commit_id_ = random_uuid();
  std::vector<ManifestFile> manifests_;
};

}  // namespace

bool is_small_manifest(const TableMetadata& table, const ManifestFile& manifest) {
  const int64_t target =
      number_property(table.properties, "commit.manifest.target-size-bytes", 8 << 20);
  return manifest.length < target / 2 &&
         manifest.live_files() < static_cast<int64_t>(kMaxEntriesPerManifest / 2);
}

Snapshot write_snapshot(Storage& storage, const TableMetadata& table,
                        const SnapshotRequest& request, Strings& written) {
  return SnapshotWriter(storage, table, request, written).write();
}

}  // namespace reble
