#include "maintenance/compact.h"

#include <format>

#include "base/threads.h"
#include "diff/remainder.h"
#include "engine/data_writer.h"
#include "engine/duckdb/sql_text.h"
#include "engine/imported_files.h"
#include "engine/variant_nulls.h"
#include "iceberg/delete_index.h"
#include "iceberg/row_lineage.h"
#include "maintenance/undo_needs.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr int kMaxCompactionRounds = 3;
// A commit after about this much, so that a long job that is cut off has not worked in vain.
constexpr int64_t kBytesPerCommit = int64_t{10} << 30;
// Up to here one query cannot keep the cores busy.
constexpr int64_t kSmallBinBytes = int64_t{16} << 20;

struct Rewrite {
  Scan old_files;
  std::vector<DataFile> new_files;
  bool is_committed = false;
};

class Rewriter {
 public:
  Rewriter(Upkeep& upkeep, const TableState& state, const CompactOptions& options)
      : upkeep_(upkeep),
        table_(state.table->metadata),
        has_own_order_(options.sort_by.has_value()),
        state_(with_row_lineage(state)),
        order_(options.sort_by ? sort_order_for(*options.sort_by, state.schema())
                               : table_.sort_order(table_.default_sort_order_id)) {
    table_.properties["write.target-file-size-bytes"] =
        std::to_string(target_file_bytes(table_, options));
    if (options.sorts && order_.fields.empty())
      throw Skipped("it has no sort order; name one with --sort-by");
    check_writable({table_, state.schema()});
  }

  // Leaves no file behind if it throws.
  void write(std::vector<Rewrite>& rewrites) const {
    try {
      for (const bool small : {true, false}) {
        parallel_for(
            rewrites.size(),
            [&](size_t i) {
              if ((rewrites[i].old_files.bytes() < kSmallBinBytes) == small) write(rewrites[i]);
            },
            small ? core_count() * 2 : 1);
      }
    } catch (...) {
      discard(rewrites);
      throw;
    }
  }

  void discard(const std::vector<Rewrite>& rewrites) const {
    for (const Rewrite& rewrite : rewrites) {
      if (rewrite.is_committed) continue;
      for (const DataFile& file : rewrite.new_files) upkeep_.warehouse.storage.remove(file.path);
    }
  }

 private:
  void write(Rewrite& rewrite) const {
    Storage& storage = upkeep_.warehouse.storage;
    Scan scan = rewrite.old_files;
    scan.state = state_;
    DuckDbSession session(upkeep_.engine, storage);
    refuse_variant_nulls(session, storage, scan);
    session.bind({"packed"}, scan);
    const Fields& columns = state_.schema().fields;
    const DataFile& first = scan.tasks.front().file;
    // Files of an earlier spec are partitioned anew. The others are of one partition already.
    const bool stays = first.spec_id == table_.default_spec_id;
    const PartitionSpec spec =
        stays ? PartitionSpec{first.spec_id} : table_.spec(table_.default_spec_id);
    rewrite.new_files = write_data_files(
        session, {std::format("packed AS q({})", sql::numbered("c", columns.size())), columns},
        {table_, state_.schema(), 0, spec, order_});
    int64_t rows = 0;
    for (DataFile& file : rewrite.new_files) {
      rows += file.record_count;
      if (stays) file.partition = first.partition;
      if (has_own_order_) file.sort_order_id.reset();
    }
    if (const int64_t expected = counted_scan(upkeep_.engine, storage, rewrite.old_files).rows;
        rows != expected)
      throw Error(
          std::format("the rewrite of {} and others has {} in place of {}, so it was not committed",
                      first.path, counted(rows, "row"), expected));
  }

  Upkeep& upkeep_;
  TableMetadata table_;
  bool has_own_order_;
  TableState state_;
  SortOrder order_;
};

// Main as it is at the commit, against which each rewrite must still hold.
class Present {
 public:
  Present(Storage& storage, const TableState& state, int64_t started_at)
      : scan_(plan_scan(storage, state)), started_at_(started_at) {
    for (const ScanTask& task : scan_.tasks) tasks_.emplace(task.file.path, &task);
  }

  // A later equality delete reaches the new files by itself, as long as they are in its partition.
  [[nodiscard]] bool allows(const Rewrite& rewrite) const {
    return std::ranges::all_of(rewrite.old_files.tasks, [&](const ScanTask& old) {
      const auto [first, last] = tasks_.equal_range(old.file.path);
      // Removing a file that is listed twice would take both copies of its rows.
      if (std::distance(first, last) != 1) return false;
      const bool stays = std::ranges::all_of(rewrite.new_files, [&](const DataFile& file) {
        return file.spec_id == old.file.spec_id;
      });
      return deletes_of(rewrite.old_files, old, stays) == deletes_of(scan_, *first->second, stays);
    });
  }

  // Adds the delete files that no file needs once these are gone.
  void add_dangling_deletes(std::set<std::string>& removed) const {
    std::vector<bool> is_needed(scan_.deletes.size());
    for (const ScanTask& task : scan_.tasks) {
      for (const uint32_t position : task.deletes)
        is_needed[position] = is_needed[position] || !removed.contains(task.file.path);
    }
    for (const auto& [position, entry] : std::views::enumerate(scan_.deletes)) {
      if (is_needed[position] || entry.sequence_number > started_at_) continue;
      // A vector goes by its data file's path, which would take a live file of that path along.
      if (entry.file.is_deletion_vector() &&
          tasks_.contains(entry.file.referenced_data_file.value_or("")))
        continue;
      removed.insert(entry.file.is_deletion_vector() ? entry.file.referenced_data_file.value_or("")
                                                     : entry.file.path);
    }
  }

 private:
  [[nodiscard]] std::set<std::pair<std::string, int64_t>> deletes_of(const Scan& scan,
                                                                     const ScanTask& task,
                                                                     bool stays) const {
    std::set<std::pair<std::string, int64_t>> found;
    for (const uint32_t position : task.deletes) {
      const ManifestEntry& entry = scan.deletes[position];
      const bool follows = entry.file.content == Content::EqualityDeletes &&
                           entry.sequence_number > started_at_ &&
                           (stays || is_global_delete(entry.file, scan.state.table->metadata));
      if (!follows) found.emplace(entry.file.path, entry.file.content_offset.value_or(0));
    }
    return found;
  }

  Scan scan_;
  int64_t started_at_;
  std::multimap<std::string_view, const ScanTask*> tasks_;
};

bool descends_from(const TableState& later, int64_t snapshot_id) {
  const Snapshot* snapshot = later.snapshot();
  for (size_t left = later.table->metadata.snapshots.size(); snapshot != nullptr && left > 0;
       --left) {
    if (snapshot->id == snapshot_id || snapshot->parent_id == snapshot_id) return true;
    snapshot = later.table->metadata.snapshot(snapshot->parent_id);
  }
  return false;
}

// Commits those of the rewrites that still hold, and marks them.
void commit_rewrites(Upkeep& upkeep, const TableState& start, std::vector<Rewrite>& rewrites) {
  const Warehouse& warehouse = upkeep.warehouse;
  std::vector<Rewrite*> accepted;
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    accepted.clear();
    const TableState now = TableState::at_ref(upkeep.load(start.table->name), kMain);
    // Under another schema, the new files may lack a column that has come back.
    if (now.table->metadata.uuid != start.table->metadata.uuid ||
        now.schema_id != start.schema_id || !descends_from(now, *start.snapshot_id))
      return;
    const Present present(warehouse.storage, now, start.snapshot()->sequence_number);
    std::vector<DataFile> files;
    SnapshotRequest request{.parent_id = now.snapshot_id,
                            .schema_id = now.schema_id,
                            .summary = compaction_summary(now),
                            .compacted_from = start.snapshot()->sequence_number};
    for (Rewrite& rewrite : rewrites) {
      if (!present.allows(rewrite)) continue;
      accepted.push_back(&rewrite);
      files.append_range(rewrite.new_files);
      for (const ScanTask& task : rewrite.old_files.tasks) request.removed.insert(task.file.path);
    }
    if (accepted.empty() && !rewrites.empty()) return;
    present.add_dangling_deletes(request.removed);
    request.files = files;
    transaction.change(*now.table).requirements.emplace_back(AssertCurrentSchema{now.schema_id});
    transaction.move_branch(*now.table, kMain, transaction.add_snapshot(*now.table, request).id);
  });
  for (Rewrite* rewrite : accepted) rewrite->is_committed = true;
}

class Compaction {
 public:
  Compaction(Upkeep& upkeep, const CompactOptions& options) : upkeep_(upkeep), options_(options) {}

  // Returns whether all of them were committed.
  bool rewrite(const Scan& scan, const std::vector<Bin>& bins) {
    const Rewriter rewriter(upkeep_, scan.state, options_);
    bool is_complete = true;
    for (size_t next = 0; next < bins.size();) {
      std::vector<Rewrite> rewrites;
      for (int64_t bytes = 0; next < bins.size() && bytes < kBytesPerCommit;
           bytes += rewrites.back().old_files.bytes())
        rewrites.push_back({part_of(scan, bins[next++])});
      rewriter.write(rewrites);
      try {
        commit_rewrites(upkeep_, scan.state, rewrites);
      } catch (const UnknownOutcome&) {
        throw;
      } catch (const Error&) {
        rewriter.discard(rewrites);
        throw;
      }
      rewriter.discard(rewrites);
      for (const Rewrite& each : rewrites) {
        is_complete = is_complete && each.is_committed;
        if (each.is_committed) files_rewritten += std::ssize(each.old_files.tasks);
      }
      upkeep_.report.event("compact.progress", {{"table", scan.state.table->name.text()},
                                                {"groups_done", next},
                                                {"groups", bins.size()}});
    }
    return is_complete;
  }

  int64_t files_rewritten = 0;

 private:
  Upkeep& upkeep_;
  const CompactOptions& options_;
};

// Its values are only in the old files.
void spare_dropped_columns(const Upkeep& upkeep, const Scan& scan, const std::vector<Bin>& bins) {
  const std::optional<int64_t> until =
      undo_needs(upkeep, *scan.state.table, upkeep.revert_window_ms).dropped_values_until;
  if (until && std::ranges::any_of(bins | std::views::join, [&](size_t task) {
        return scan.tasks[task].sequence_number <= *until;
      }))
    throw Skipped(
        "a recent revision dropped one of its columns, which rollback or revert could then not "
        "bring back; --revert-window 0 compacts it anyway");
}

std::vector<Bin> choose_bins(Upkeep& upkeep, const Scan& scan, const CompactOptions& options) {
  std::vector<Bin> bins;
  if (options.imported_only) {
    DuckDbSession session(upkeep.engine, upkeep.warehouse.storage);
    bins = bins_of_all(scan, imported_tasks(session, scan), options);
  } else {
    bins = plan_bins(scan, options);
  }
  if (!bins.empty()) spare_dropped_columns(upkeep, scan, bins);
  return bins;
}

// The commit that removes a former partitioning's last files still lists them as deleted, which
// keeps its columns from being dropped. Any later commit leaves that list out.
bool only_mentions_former_spec(Storage& storage, const TableState& state) {
  return state.snapshot() != nullptr &&
         std::ranges::any_of(
             read_manifest_list(storage, *state.snapshot()), [&](const ManifestFile& manifest) {
               return manifest.live_files() == 0 &&
                      is_by_former_column(state.table->metadata, manifest.spec_id.value_or(0));
             });
}

bool has_dangling_deletes(const Scan& scan) {
  std::set<uint32_t> needed;
  for (const ScanTask& task : scan.tasks) needed.insert(task.deletes.begin(), task.deletes.end());
  return needed.size() < scan.deletes.size();
}

}  // namespace

Json compact_table(Upkeep& upkeep, const TableName& name, const CompactOptions& options) {
  Storage& storage = upkeep.warehouse.storage;
  const auto look = [&] {
    return plan_scan(storage, TableState::at_ref(upkeep.load(name), kMain));
  };
  const auto manifests_of = [&](const Scan& scan) {
    std::vector<ManifestFile> manifests;
    if (scan.state.snapshot() != nullptr)
      manifests = read_manifest_list(storage, *scan.state.snapshot());
    std::erase_if(manifests,
                  [](const ManifestFile& manifest) { return manifest.live_files() == 0; });
    return manifests;
  };
  Scan scan = look();
  if (scan.bytes() > options.max_table_bytes.value_or(INT64_MAX))
    throw Skipped("it is larger than the limit");
  const std::vector<ManifestFile> manifests = manifests_of(scan);
  Json result = {{"files_before", scan.tasks.size()},
                 {"bytes_before", scan.bytes()},
                 {"delete_files_before", scan.deletes.size()},
                 {"manifests_before", manifests.size()}};
  Compaction compaction(upkeep, options);
  std::vector<Bin> bins = choose_bins(upkeep, scan, options);
  const bool tidies = has_many_manifests(scan.state.table->metadata, manifests) ||
                      has_dangling_deletes(scan) || only_mentions_former_spec(storage, scan.state);
  result["rewrites_manifests"] = tidies || !bins.empty();
  if (upkeep.dry_run) {
    if (!bins.empty())
      Rewriter(upkeep, scan.state, options);  // NOLINT(bugprone-unused-raii): it checks
    for (const Bin& bin : bins) compaction.files_rewritten += std::ssize(bin);
    result.update(
        {{"files_rewritten", compaction.files_rewritten},
         {"files_after", std::ssize(scan.tasks) - compaction.files_rewritten + std::ssize(bins)},
         {"bytes_after", scan.bytes()}});
    return result;
  }
  if (std::vector<Rewrite> none; bins.empty() && tidies) commit_rewrites(upkeep, scan.state, none);
  for (int round = 1; !bins.empty() && !compaction.rewrite(scan, bins); ++round) {
    if (round == kMaxCompactionRounds) {
      upkeep.report.warn(std::format(
          "{}: some files were left as they are, since another writer keeps changing them",
          name.text()));
      break;
    }
    scan = look();
    bins = choose_bins(upkeep, scan, options);
  }
  if (result.at("rewrites_manifests") == true) scan = look();
  if (std::vector<Rewrite> none; only_mentions_former_spec(storage, scan.state)) {
    commit_rewrites(upkeep, scan.state, none);
    scan = look();
  }
  result.update({{"files_rewritten", compaction.files_rewritten},
                 {"files_after", scan.tasks.size()},
                 {"bytes_after", scan.bytes()},
                 {"delete_files_after", scan.deletes.size()},
                 {"manifests_after", manifests_of(scan).size()}});
  return result;
}

}  // namespace reble
