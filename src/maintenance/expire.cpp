#include "maintenance/expire.h"

#include <format>

#include "maintenance/reachable.h"
#include "maintenance/undo_needs.h"
#include "maintenance/unseen_twins.h"
#include "publish/provenance.h"
#include "publish/take_back.h"
#include "storage/clock_check.h"

namespace reble {
namespace {

constexpr int64_t kUsualMaxAgeMs = 5 * kMillisPerDay;

struct Needs {
  std::set<int64_t> of_branches;
  std::set<int64_t> of_revert;
};

// The namespace of the state that logs the table's promotes, which need not be the table's own.
std::string project_of(const Table& table) {
  return owner_of(table, kMain).value_or(table.name.space);
}

// The states come first: a pin is committed with its record, or after it.
std::pair<std::vector<State>, TablePtr> load_with_states(const Upkeep& upkeep,
                                                         const TableName& name) {
  std::vector<State> states = upkeep.states_around(name);
  const TablePtr table = upkeep.load(name);
  const std::string project = project_of(*table);
  if (project == upkeep.space || project == name.space) return {states, table};
  states.push_back(State::load(upkeep.warehouse.catalog, project));
  return {states, upkeep.load(name)};
}

// What the open branches and the promotes that can still be reverted need.
Needs snapshots_in_use(Upkeep& upkeep, std::span<const State> states, const Table& table) {
  Needs needs{.of_revert = undo_needs(upkeep, table, upkeep.revert_window_ms).snapshots};
  const auto add_journal = [&](const Journal& journal, bool is_open) {
    for (const JournalEntry& entry : journal.entries) {
      if (entry.uuid != table.metadata.uuid) continue;
      needs.of_revert.insert(head_before(entry).value_or(0));
      if (is_open) needs.of_branches.insert(entry.snapshot_id);
    }
  };
  for (const State& state : states) {
    for (const BranchRecord& record : state.branches() | std::views::values) {
      if (const auto anchor = record.anchors.find(table.name); anchor != record.anchors.end())
        needs.of_branches.insert(anchor->second.snapshot_id.value_or(0));
      add_journal(record.journal, true);
    }
    const std::string& space = state.table().name().space;
    if (space != table.name.space && space != project_of(table)) continue;
    for (const Journal* journal : upkeep.revertable_promotes(state)) add_journal(*journal, false);
  }
  return needs;
}

// The specification's retention policy, and what is in use on top of it.
class Retention {
 public:
  Retention(Upkeep& upkeep, std::span<const State> states, const Table& table,
            const ExpireOptions& options)
      : table_(table.metadata),
        now_ms_(upkeep.warehouse.clock()),
        max_age_ms_(options.max_age_ms.value_or(setting("max-snapshot-age-ms", kUsualMaxAgeMs))),
        min_snapshots_(options.min_snapshots.value_or(setting("min-snapshots-to-keep", 1))) {
    const int64_t max_ref_age_ms =
        options.max_ref_age_ms.value_or(setting("max-ref-age-ms", INT64_MAX));
    const Needs needs = snapshots_in_use(upkeep, states, table);
    for (const auto& [name, ref] : table_.refs) {
      const bool may_go =
          name != kMain && !options.keep_refs && !is_claimed(states, table.name, name);
      if (may_go &&
          age_of(*table_.snapshot(ref.snapshot_id)) > ref.max_ref_age_ms.value_or(max_ref_age_ms)) {
        expired_refs.push_back(name);
      } else {
        keep_for(ref, needs.of_revert);
      }
    }
    for (const Snapshot& snapshot : table_.snapshots) {
      if (needs.of_branches.contains(snapshot.id) || needs.of_revert.contains(snapshot.id))
        protected_ids.insert(snapshot.id);
      const bool is_young_stray =
          !in_history_.contains(snapshot.id) && age_of(snapshot) < max_age_ms_;
      if (!protected_ids.contains(snapshot.id) && !kept_.contains(snapshot.id) && !is_young_stray)
        expired.push_back(snapshot.id);
    }
  }

  [[nodiscard]] Change change() const {
    Change change;
    for (const auto& [name, ref] : table_.refs)
      change.requirements.emplace_back(AssertRef{name, ref.snapshot_id});
    for (const std::string& name : expired_refs) change.updates.emplace_back(RemoveRef{name});
    if (!expired.empty()) change.updates.emplace_back(RemoveSnapshots{expired});
    return change;
  }

  [[nodiscard]] Json describe() const {
    return {{"total_snapshots", table_.snapshots.size()},
            {"expired_count", expired.size()},
            {"retained_count", table_.snapshots.size() - expired.size()},
            {"expired_ids", expired},
            {"protected_ids", protected_ids},
            {"expired_refs", expired_refs}};
  }

  std::vector<int64_t> expired;
  Strings expired_refs;
  std::set<int64_t> protected_ids;  // Whatever their age.

 private:
  // A value that cannot be read must not pass for the default, which may keep far less.
  [[nodiscard]] int64_t setting(const std::string& name, int64_t fallback) const {
    const auto given = table_.properties.find("history.expire." + name);
    if (given == table_.properties.end()) return fallback;
    if (const auto number = parse_number<int64_t>(trim(given->second)); number >= 0) return *number;
    throw Error(std::format("the property {} is '{}'", given->first, given->second),
                "set it to a whole number");
  }

  [[nodiscard]] int64_t age_of(const Snapshot& snapshot) const {
    return std::max<int64_t>(now_ms_ - snapshot.timestamp_ms, 0);
  }

  void keep_for(const Ref& ref, const std::set<int64_t>& way_back) {
    protected_ids.insert(ref.snapshot_id);
    if (ref.is_tag) return;
    bool keeps = true;
    std::vector<int64_t> between;
    const Snapshot* snapshot = table_.snapshot(ref.snapshot_id);
    for (int64_t count = 0; snapshot != nullptr && count < std::ssize(table_.snapshots); ++count) {
      keeps = keeps && (count < ref.min_snapshots_to_keep.value_or(min_snapshots_) ||
                        age_of(*snapshot) < ref.max_snapshot_age_ms.value_or(max_age_ms_));
      if (keeps) kept_.insert(snapshot->id);
      // Java's expiry takes a snapshot below a gap for a stray, and deletes the files that it
      // added.
      between.push_back(snapshot->id);
      if (way_back.contains(snapshot->id)) {
        kept_.insert(between.begin(), between.end());
        between.clear();
      }
      in_history_.insert(snapshot->id);
      snapshot = table_.snapshot(snapshot->parent_id);
    }
  }

  const TableMetadata& table_;
  int64_t now_ms_;
  int64_t max_age_ms_;
  int64_t min_snapshots_;
  std::set<int64_t> kept_;
  std::set<int64_t> in_history_;
};

// Files elsewhere were imported, and may be another table's too.
std::vector<SizedFile> own_files(Upkeep& upkeep, const Table& table, const FileSet& files) {
  const std::array folders{folder_prefix(table.metadata.location),
                           folder_prefix(table.metadata.data_folder()),
                           folder_prefix(table.metadata.metadata_folder())};
  std::vector<SizedFile> own;
  for (const auto& [spelt, file] : files) {
    if (std::ranges::any_of(folders,
                            [&](const std::string& folder) { return spelt.starts_with(folder); }))
      own.push_back(file);
  }
  if (own.size() < files.size())
    upkeep.report.warn(std::format("{}: {} outside its folders left in place", table.name.text(),
                                   counted(std::ssize(files) - std::ssize(own), "file")));
  return own;
}

void refuse_twin(Upkeep& upkeep, const Table& table) {
  for (const TablePtr& other : upkeep.all_tables()) {
    if (other->name != table.name && !table.metadata.uuid.empty() &&
        other->metadata.uuid == table.metadata.uuid)
      throw Error(
          std::format("it is also registered as {}, which shares its files", other->name.text()),
          "drop one of the entries, or pass --keep-files");
  }
}

}  // namespace

void check_expiry_is_allowed(Catalog& catalog, const ExpireOptions& options) {
  if (!options.keep_files)
    require_sole_history(catalog, "maintain expire",
                         "pass --keep-files, and delete files with Nessie's GC tool");
}

Json expire_snapshots(Upkeep& upkeep, const TableName& name, const ExpireOptions& options) {
  Storage& storage = upkeep.warehouse.storage;
  check_expiry_is_allowed(upkeep.warehouse.catalog, options);
  TablePtr before;
  const auto look = [&](std::vector<State>& states) {
    std::tie(states, before) = load_with_states(upkeep, name);
    require_gc_enabled(before->metadata);
    Retention retention(upkeep, states, *before, options);
    for (const State& state : states) {
      if (!options.spared || state.table().name().space != upkeep.space) continue;
      const std::set<int64_t> spared = options.spared(before, state);
      std::erase_if(retention.expired, [&](int64_t id) { return spared.contains(id); });
    }
    return retention;
  };
  std::vector<State> states;
  const Retention planned = look(states);
  Json result = planned.describe();
  const TablePtr walked = before;
  FileSet unreached;
  if (!planned.expired.empty() && !options.keep_files) {
    refuse_twin(upkeep, *walked);
    Reach reach(storage);
    reach.add(apply_updates(walked->metadata, planned.change().updates, 0));
    try {
      unreached = reach.add(walked->metadata);
    } catch (const Error& error) {
      // What stays has been read in full, and expiry is the way to be rid of a damaged snapshot.
      if (error.code() != Exit::Failure) throw;
      upkeep.report.warn(
          std::format("{}: no file is deleted, since an old snapshot is damaged ({}); reble "
                      "maintain orphans finds them",
                      name.text(), error.what()));
    }
  }
  if (!unreached.empty()) {
    for (const std::string& spelt : files_of_unseen_twins(upkeep, name) | std::views::keys)
      unreached.erase(spelt);
  }
  if (!upkeep.dry_run && !planned.change().updates.empty()) {
    // With a REST catalog, nothing else would write there.
    check_clock_in(walked->metadata.metadata_folder());
    // Looked at again, since the walk is long and a server would not notice a ref made meanwhile.
    commit_with_retry(upkeep.warehouse, [&](Transaction& transaction) {
      Retention retention = look(states);
      if (before->metadata.uuid != walked->metadata.uuid)
        throw Error("it was replaced by another table meanwhile", "try again");
      const std::set<int64_t> walked_ids(planned.expired.begin(), planned.expired.end());
      std::erase_if(retention.expired, [&](int64_t id) { return !walked_ids.contains(id); });
      result = retention.describe();
      if (retention.change().updates.empty()) return;
      transaction.change(*before);
      transaction.add(name, retention.change());
      for (const State& state : states) state.assert_unchanged(transaction);
    });
  }

  Removal removal;
  if (!upkeep.dry_run && !unreached.empty()) {
    // What was kept after all, and a commit on a new ref, may reach some of them.
    for (const std::string& spelt :
         Reach(storage).add(upkeep.load(name)->metadata) | std::views::keys)
      unreached.erase(spelt);
  }
  const std::vector<SizedFile> files = own_files(upkeep, *before, unreached);
  if (upkeep.dry_run) {
    for (const SizedFile& file : files) removal = {removal.files + 1, removal.bytes + file.size};
  } else {
    removal = remove_files(storage, files);
  }
  result.update({{"files_deleted", removal.files},
                 {"bytes_deleted", removal.bytes},
                 {"failed_paths", removal.failed}});
  return result;
}

}  // namespace reble
