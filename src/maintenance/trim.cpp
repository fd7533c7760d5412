#include "maintenance/trim.h"

#include <format>

#include "maintenance/expire.h"
#include "maintenance/kept_history.h"
#include "maintenance/reachable.h"
#include "maintenance/undo_needs.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr int64_t kKeptMetadataFiles = 10;
constexpr const char* kDeleteOldKey = "write.metadata.delete-after-commit.enabled";
constexpr const char* kMaxOldKey = "write.metadata.previous-versions-max";

bool hoards_metadata_files(const TableMetadata& table) {
  // A log that the user has made short never shows that there are more.
  const int64_t telling = std::clamp<int64_t>(
      number_property(table.properties, kMaxOldKey, INT64_MAX), 1, kKeptMetadataFiles + 1);
  return !table.properties.contains(kDeleteOldKey) && std::ssize(table.metadata_log) >= telling;
}

// Those that have dropped out of its log, oldest first. Each log names the files before it, which
// proves them the table's own.
std::vector<SizedFile> forgotten_metadata_files(Storage& storage, const TableMetadata& table) {
  const std::string folder = folder_prefix(table.metadata_folder());
  PathSpeller spell;
  std::set<std::string> seen{
      std::from_range, table.metadata_log | std::views::transform(&MetadataLogEntry::location)};
  std::vector<SizedFile> files;
  for (std::string oldest = table.metadata_log.front().location; !oldest.empty();) {
    TableMetadata earlier;
    try {
      earlier = parse_metadata(storage.read(std::exchange(oldest, "")));
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;  // Otherwise it has been deleted already.
    }
    for (const MetadataLogEntry& entry : earlier.metadata_log | std::views::reverse) {
      if (!spell(entry.location).starts_with(folder) || !seen.insert(entry.location).second)
        continue;
      files.push_back({entry.location});
      oldest = entry.location;
    }
  }
  std::ranges::reverse(files);
  return files;
}

class Trimmer {
 public:
  Trimmer(Upkeep& upkeep, const TrimOptions& options)
      : upkeep_(upkeep),
        options_(options),
        is_versioned_(upkeep.warehouse.catalog.is_versioned()),
        window_ms_(upkeep.revert_window_ms) {}

  // Empty if there was nothing to do.
  std::optional<int64_t> trim(const TablePtr& table) {
    const TableMetadata& metadata = table->metadata;
    const bool hoards_files = !is_versioned_ && hoards_metadata_files(metadata);
    const bool has_long_history = metadata.snapshots.size() > kKeptPromotes;
    if ((!hoards_files && !has_long_history) ||
        !provenance_of(TableState::at_ref(table, options_.base_ref)))
      return std::nullopt;
    require_gc_enabled(metadata);
    if (hoards_files) limit_metadata_files(*table);
    const int64_t expired = has_long_history ? expire(*table) : 0;
    return hoards_files || expired > 0 ? std::optional(expired) : std::nullopt;
  }

 private:
  // From here on, whoever commits deletes the oldest.
  void limit_metadata_files(const Table& table) {
    if (const TablePtr other = find_folder_mate(table, upkeep_.all_tables()))
      throw Error(std::format("table {} is in the same folder", other->name.text()));
    if (upkeep_.dry_run) return;
    Storage& storage = upkeep_.warehouse.storage;
    remove_files(storage, forgotten_metadata_files(storage, table.metadata));
    commit_with_retry(upkeep_.warehouse, [&](Transaction& transaction) {
      const TablePtr now = upkeep_.load(table.name);
      const Properties& given = now->metadata.properties;
      if (now->metadata.uuid != table.metadata.uuid || given.contains(kDeleteOldKey)) return;
      transaction.change(*now).updates.emplace_back(SetProperties{
          {{kDeleteOldKey, "true"},
           {kMaxOldKey, property(given, kMaxOldKey, std::to_string(kKeptMetadataFiles))}}});
    });
  }

  int64_t expire(const Table& known) {
    if (!has_surveyed_) survey();
    ExpireOptions expiry{.keep_refs = true, .keep_files = is_versioned_};
    if (!known.metadata.properties.contains("history.expire.max-snapshot-age-ms"))
      expiry.max_age_ms = 0;
    expiry.spared = [&](const TablePtr& table, const State& state) {
      HistoryNeeds needs = needs_[table->metadata.uuid];
      needs.promotes = revertable_count(state);
      needs.anchors.merge(undo_needs(upkeep_, *table, window_ms_).snapshots);
      for (const BranchRecord& record : state.branches() | std::views::values) {
        if (const auto anchor = record.anchors.find(table->name); anchor != record.anchors.end())
          needs.anchors.insert(anchor->second.snapshot_id.value_or(0));
      }
      return kept_history(table, needs);
    };
    const Json result = expire_snapshots(upkeep_, known.name, expiry);
    if (const Json& failed = result.at("failed_paths"); !failed.empty())
      upkeep_.report.warn(std::format("{}: {} could not be deleted, such as {}", known.name.text(),
                                      counted(std::ssize(failed), "file"),
                                      failed.front().get<std::string>()));
    return result.at("expired_count");
  }

  // What the catalog's models were built from, and what other projects' branches have pinned.
  void survey() {
    for (const TablePtr& table : upkeep_.all_tables()) {
      by_name_[table->name] = table;
      try {
        note_needs_of(table);
      } catch (const Error&) {
        if (table->name.space == upkeep_.space) throw;  // Another may be of a later version.
      }
    }
    has_surveyed_ = true;
  }

  void note_needs_of(const TablePtr& table) {
    if (const auto built = provenance_of(TableState::at_ref(table, options_.base_ref))) {
      for (const InputVersion& input : built->inputs | std::views::values)
        needs_[input.uuid].rows_read.insert(input.rows);
    }
    if (table->name.name != kStateTable || table->name.space == upkeep_.space) return;
    const State state(table->name, table);
    for (const BranchRecord& record : state.branches() | std::views::values) {
      for (const Anchor& anchor : record.anchors | std::views::values)
        needs_[anchor.uuid].anchors.insert(anchor.snapshot_id.value_or(0));
    }
  }

  // To revert a promote, all that came after it must be revertable too.
  size_t revertable_count(const State& state) {
    size_t standing = std::ranges::count(state.log(), 0, &LoggedPromote::reverted_ms);
    for (const LoggedPromote& promote : state.log()) {
      if (promote.reverted_ms != 0) continue;
      if (standing <= kKeptPromotes || is_held(promote)) break;
      --standing;
    }
    const auto is_promoting = [](const auto& entry) { return entry.second.journal.is_open(); };
    return std::max(standing, kKeptPromotes) +
           std::ranges::count_if(state.branches(), is_promoting);
  }

  bool is_held(const LoggedPromote& promote) {
    if (promote.is_reverting) return true;
    if (window_ms_ <= 0 || upkeep_.warehouse.clock() - promote.at_ms >= window_ms_) return false;
    if (options_.window_covers_refreshes || !promote.migrations.empty()) return true;
    if (!changes_sql_.contains(promote.id)) changes_sql_[promote.id] = changes_sql(promote);
    return changes_sql_.at(promote.id);
  }

  // A new model's promote replaced nothing, so there is nothing to bring back.
  bool changes_sql(const LoggedPromote& promote) {
    const auto replaced_sql = [&](const JournalEntry& entry) {
      const auto table = by_name_.find(entry.table);
      if (entry.base_token == "new" || table == by_name_.end()) return false;
      const auto rows =
          state_with_rows(TableState::at_ref(table->second, promote.base_ref), entry.rows);
      const auto built = rows ? provenance_of(*rows) : std::nullopt;
      return built &&
             !built->version.same_as({entry.replaced_fingerprint, entry.replaced_source_hash});
    };
    try {
      return std::ranges::any_of(read_promote(upkeep_.warehouse.storage, promote).entries,
                                 replaced_sql);
    } catch (const Error& error) {
      if (error.code() != Exit::Blocked) throw;
      return true;  // It may be readable tomorrow.
    }
  }

  Upkeep& upkeep_;
  const TrimOptions& options_;
  bool is_versioned_;
  int64_t window_ms_;
  bool has_surveyed_ = false;
  std::map<TableName, TablePtr> by_name_;
  std::map<std::string, HistoryNeeds> needs_;  // By the table's UUID.
  std::map<std::string, bool> changes_sql_;    // By the promote's id.
};

}  // namespace

std::map<TableName, int64_t> trim_model_tables(Upkeep& upkeep, const TrimOptions& options) {
  std::map<TableName, int64_t> trimmed;
  if (upkeep.warehouse.catalog.expires_snapshots_itself()) return trimmed;
  Trimmer trimmer(upkeep, options);
  // Expiry's own regard for revert goes by age alone, and so has no bound.
  const int64_t window_ms = std::exchange(upkeep.revert_window_ms, 0);
  for (const TablePtr& table : upkeep.all_tables()) {
    if (owner_of(*table, options.base_ref) != upkeep.space) continue;
    try {
      if (const auto expired = trimmer.trim(table)) trimmed[table->name] = *expired;
    } catch (const Skipped&) {
      continue;
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      upkeep.report.warn(
          std::format("the history of {} was not trimmed: {}", table->name.text(), error.what()));
    }
  }
  upkeep.revert_window_ms = window_ms;
  return trimmed;
}

}  // namespace reble
