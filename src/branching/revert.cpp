#include "branching/revert.h"

#include <deque>
#include <format>

#include "base/threads.h"
#include "branching/claim.h"
#include "branching/forgetting.h"
#include "branching/rehearse.h"
#include "branching/renaming.h"
#include "migrations/batch.h"
#include "publish/departures.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/take_back.h"

namespace reble {
namespace {

constexpr const char* kGoForward =
    "go forward instead: restore the earlier SQL, then run it with --models and promote";

size_t position_in_log(const State& state, const std::string& id) {
  const std::vector<LoggedPromote>& log = state.log();
  std::vector<size_t> found;
  for (size_t i = 0; i < log.size(); ++i) {
    if (id.empty() && log[i].is_reverting) return i;
    if (id.empty() ? log[i].reverted_ms == 0 : log[i].id.starts_with(lower(id))) found.push_back(i);
  }
  if (found.size() == 1 || (id.empty() && !found.empty())) return found.back();
  if (id.empty())
    throw Error(Exit::EmptyScope, "there is no promote to revert", "reble log lists the promotes");
  throw Error(
      Exit::Usage,
      std::format("{} promote's id starts with {}", found.empty() ? "no" : "more than one", id),
      "reble log lists them");
}

// Why the entry could not be taken back once `next`, a later one of its table, has been.
std::string why_not_restorable_after(const TablePtr& table, const JournalEntry& entry,
                                     const JournalEntry& next) {
  if (table->metadata.uuid != entry.uuid) return "has been dropped or replaced since";
  if (rows_version({table, head_before(next)}) != entry.rows) return "has been written to since";
  return why_earlier_state_is_gone(table->metadata, entry);
}

// One logged promote, and the warehouse as it is now.
class Reverter {
 public:
  Reverter(const Workspace& workspace, const RevertOptions& options)
      : workspace_(workspace),
        discards_(options.discards),
        state_(workspace.load_state()),
        position_(position_in_log(state_, options.id)),
        journal_(read_promote(workspace.warehouse.storage, promote())),
        catalog_(workspace.warehouse.catalog, workspace.settings.space, tables()) {
    if (options.keep_migrations) journal_.migrations.clear();
    logged_ = journal_.entries;
    for (JournalEntry& entry : journal_.entries) {
      if (const TablePtr table = table_of(catalog_, entry)) entry.table = table->name;
    }
  }

  LoggedPromote& promote() { return state_.log().at(position_); }
  [[nodiscard]] const std::string& migrations() const { return journal_.migrations; }
  [[nodiscard]] const std::vector<JournalEntry>& entries() const { return journal_.entries; }
  // With the names from before the promote, while `entries` has those that the tables have now.
  [[nodiscard]] const std::vector<JournalEntry>& logged() const { return logged_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }
  State& state() { return state_; }

  [[nodiscard]] std::vector<TableName> tables() const { return journal_.tables(); }

  // A revert that was cut off before it changed anything starts afresh.
  bool has_moved_a_table() {
    return promote().is_reverting &&
           std::ranges::any_of(journal_.entries, [&](const JournalEntry& entry) {
             return is_back(entry) || has_old_name(entry);
           });
  }

  // The promotes since this one that still stand, oldest first.
  [[nodiscard]] std::vector<LoggedPromote> later_promotes() const {
    std::vector<LoggedPromote> later =
        state_.log() | std::views::drop(position_ + 1) | std::ranges::to<std::vector>();
    std::erase_if(later, [&](const LoggedPromote& other) {
      return other.reverted_ms != 0 || other.base_ref != state_.log().at(position_).base_ref;
    });
    return later;
  }

  // How a later promote rests on this one; empty if it does not.
  std::string tie_to(const Journal& later) {
    for (const JournalEntry& entry : later.entries) {
      if (std::string tie = dependence_of(entry); !tie.empty()) return tie;
    }
    return {};
  }

  // Whether it only brought rows up to date, so that the next refresh makes up for its revert.
  bool is_refresh(const Journal& later) {
    return later.migrations.empty() &&
           std::ranges::all_of(later.entries, [&](const JournalEntry& entry) {
             const auto made = provenance_of_build(entry);
             return made && made->describes == Describes::No && !entry.renames() &&
                    made->version.same_as({entry.replaced_fingerprint, entry.replaced_source_hash});
           });
  }

  Error refuse_for(const LoggedPromote& later, const Journal& journal, const std::string& tie) {
    const bool refreshed = is_refresh(journal);
    return refuse(
        std::format("the later {} {} of change-set {} {}", refreshed ? "refresh" : "promote",
                    later.id, later.changeset, tie),
        refreshed
            ? std::format("reble revert {} --with-refreshes takes that back too; or {}",
                          promote().id, kGoForward)
            : std::format("revert that one first: reble revert {}; or {}", later.id, kGoForward));
  }

  // Comes before any advice to revert later promotes, which would then be lost for nothing.
  void refuse_if_expired() {
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      const SnapshotId before = head_before(entry);
      if (table && table->metadata.uuid == entry.uuid && before &&
          table->metadata.snapshot(before) == nullptr)
        throw refuse(entry.table.text() + " " + why_earlier_state_is_gone(table->metadata, entry),
                     kGoForward);
    }
  }

  void refuse_losses() {
    refuse_if_expired();
    for (const LoggedPromote& later : later_promotes() | std::views::reverse) {
      const Journal journal = read_promote(workspace_.warehouse.storage, later);
      if (const std::string tie = tie_to(journal); !tie.empty())
        throw refuse_for(later, journal, tie);
    }
    if (const std::string why = why_not_after({}); !why.empty()) throw refuse(why, kGoForward);
    refuse_to_forget();
  }

  void refuse_to_forget() {
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      const auto after =
          table && !names_table(workspace_, discards_, entry.table)
              ? state_with_rows(TableState::at_ref(table, promote().base_ref), entry.rows)
              : std::nullopt;
      if (!after) continue;
      const std::string why =
          why_step_is_unrepeatable(workspace_, catalog_, promote().base_ref,
                                   {table, head_before(entry), entry.schema_id}, *after);
      if (why.empty()) continue;
      const std::string name = short_name(workspace_, entry.table);
      throw refuse(
          std::format("{} would lose the rows that it took in then, and {}", name, why),
          std::format("{}; or, to lose them on purpose, add --discard {}", kGoForward, name));
    }
  }

  // Why a table could not go back, once the entries in `undone` have; else empty.
  std::string why_not_after(const std::map<TableName, JournalEntry>& undone) {
    refuse_shared_journals();
    for (const JournalEntry& entry : logged_) {
      const std::string why =
          entry.renames() ? obstacle_to_rename(workspace_, entry.renamed_to, entry.table) : "";
      if (!why.empty())
        return std::format("{} cannot have its old name again: {}", entry.renamed_to.text(), why);
    }
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      std::string why = "has been dropped or replaced since";
      if (table && undone.contains(entry.table)) {
        why = why_not_restorable_after(table, entry, undone.at(entry.table));
      } else if (is_published(table, entry, promote().base_ref)) {
        why = why_not_restorable(table, entry, promote().base_ref);
      }
      if (!why.empty()) return std::format("{} {}", entry.table.text(), why);
    }
    return {};
  }

  Reversion restore_tables(Transaction& transaction) {
    Reversion done{promote()};
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      if (is_back(entry) ||
          (is_published(table, entry, promote().base_ref) &&
           restore(transaction, table, entry, promote().base_ref,
                   reverted_properties(table->metadata, entry, promote().base_ref)))) {
        done.restored[entry.table] = head_before(entry);
      } else {
        done.kept.push_back(entry.table);
        done.shortfalls.push_back(
            std::format("{} stays as it is, since it was written to after the revert began",
                        entry.table.text()));
      }
    }
    return done;
  }

  Error refuse(const std::string& why, const std::string& hint) {
    return {Exit::Blocked, std::format("the promote {} cannot be reverted: {}", promote().id, why),
            hint};
  }

  Batch inverse(const Migrator& migrator, const Records& records) {
    try {
      return draft_inverse(migrator, records, journal_.migrations);
    } catch (const Error& error) {
      throw error.code() == Exit::Blocked ? refuse(error.what(), error.hint()) : error;
    }
  }

 private:
  void refuse_shared_journals() {
    for (const auto& [name, record] : state_.branches()) {
      if (std::ranges::any_of(record.journal.entries, [&](const JournalEntry& entry) {
            return own_entry(entry.table.text()) != nullptr;
          }))
        throw refuse(
            std::format("the promote of {} shares a table with it, and has not finished", name),
            std::format("reble promote --branch {} finishes it", name));
    }
  }

  bool has_old_name(const JournalEntry& entry) {
    const JournalEntry& logged = logged_.at(&entry - journal_.entries.data());
    const TablePtr table = entry.renames() ? catalog_.table(logged.table) : nullptr;
    return table && table->metadata.uuid == entry.uuid;
  }

  bool is_back(const JournalEntry& entry) {
    const TablePtr table = catalog_.table(entry.table);
    return table && !is_published(table, entry, promote().base_ref) &&
           table->metadata.head(promote().base_ref) == head_before(entry);
  }

  [[nodiscard]] const JournalEntry* own_entry(const std::string& table) const {
    const auto found = std::ranges::find(
        journal_.entries, table, [](const JournalEntry& entry) { return entry.table.text(); });
    return found == journal_.entries.end() ? nullptr : &*found;
  }

  // Of what the entry published, which a refresh may have replaced since.
  std::optional<Provenance> provenance_of_build(const JournalEntry& entry) {
    const TablePtr table = table_of(catalog_, entry);
    const auto built =
        table ? state_with_rows(TableState::at_ref(table, promote().base_ref), entry.rows)
              : std::nullopt;
    return built ? provenance_of(*built) : std::nullopt;
  }

  // How a later promote's table rests on this promote; empty if it does not.
  std::string dependence_of(const JournalEntry& later) {
    if (own_entry(later.table.text()) != nullptr)
      return "published " + later.table.text() + " again";
    auto built = provenance_of_build(later);
    if (!built)
      built = provenance_of(TableState::at_ref(catalog_.table(later.table), promote().base_ref));
    if (!built) return {};
    const bool has_new_sql = built->version.fingerprint != later.replaced_fingerprint;
    for (const auto& [input, version] : built->inputs) {
      const JournalEntry* own = own_entry(input);
      if (own != nullptr && version.rows == own->rows &&
          rows_version({catalog_.table(own->table), head_before(*own)}) != own->rows)
        return std::format("built {} from its rows of {}", later.table.text(), input);
      if (has_new_sql && !journal_.migrations.empty() && migrates_table(journal_.migrations, input))
        return std::format("has new SQL for {}, which reads the migrated {}", later.table.text(),
                           input);
    }
    return {};
  }

  const Workspace& workspace_;
  Strings discards_;
  State state_;
  size_t position_;
  Journal journal_;
  std::vector<JournalEntry> logged_;
  CatalogView catalog_;
};

// What reverting the promote and the refreshes in its way would do. Each is a revert of its own, so
// all that can be foreseen is refused here, before main loses its fresh rows for nothing.
Reversion plan_with_refreshes(const Workspace& workspace, Reverter& target,
                              const Strings& discards) {
  target.refuse_if_expired();
  std::deque<Reverter> refreshes;
  for (const LoggedPromote& later : target.later_promotes()) {
    const Journal journal = read_promote(workspace.warehouse.storage, later);
    std::string tie = target.tie_to(journal);
    for (Reverter& refresh : refreshes) {
      if (tie.empty()) tie = refresh.tie_to(journal);
    }
    if (tie.empty()) continue;
    if (!later.is_reverting && !target.is_refresh(journal))
      throw target.refuse_for(later, journal, tie);
    refreshes.emplace_front(workspace, RevertOptions{.id = later.id, .discards = discards});
  }
  Reversion plan{target.promote()};
  std::map<TableName, JournalEntry> undone;
  const auto take_back = [&](Reverter& reverter) {
    const std::string why = reverter.promote().is_reverting ? "" : reverter.why_not_after(undone);
    if (!why.empty()) throw target.refuse(why, kGoForward);
    if (!reverter.promote().is_reverting) reverter.refuse_to_forget();
    for (const JournalEntry& entry : reverter.entries()) {
      undone[entry.table] = entry;
      plan.restored[entry.table] = head_before(entry);
    }
  };
  for (Reverter& refresh : refreshes) {
    take_back(refresh);
    plan.refreshes.push_back(refresh.promote().id);
  }
  take_back(target);
  return plan;
}

// Works out the inverse of the promote's migrations, on the tables as they are now.
void redraft(Reverter& reverter, BatchCommitter& committer) {
  std::string& batch = reverter.promote().undoing_migrations;
  batch.clear();
  if (reverter.migrations().empty()) return;
  reverter.state().refuse_unfinished_migrations();
  batch = reverter.inverse(committer.migrator(), committer.records()).stored;
}

Reversion finish_revert(const Workspace& workspace, Transaction& transaction, Reverter& reverter,
                        BatchCommitter& committer) {
  LoggedPromote& promote = reverter.promote();
  Reversion done = reverter.restore_tables(transaction);
  if (const std::string batch = std::exchange(promote.undoing_migrations, ""); !batch.empty()) {
    if (const std::string obstacle = committer.obstacle(batch); obstacle.empty()) {
      committer.add_to(transaction, batch);
      done.migrations = promote.migrations;
    } else {
      done.shortfalls.push_back(std::format("the revisions {} are not wholly rolled back ({})",
                                            join(promote.migrations), obstacle));
    }
  }
  note_regained_names(reverter.state(), reverter.logged(), promote.id, transaction.now_ms());
  promote.is_reverting = false;
  promote.reverted_ms = transaction.now_ms();
  promote.reverted_by = workspace.actor.author;
  return done;
}

constexpr int kMaxRevertRounds = 5;

struct RevertStage {
  bool is_direct = false;  // One transaction holds it all.
  bool is_announced =
      false;  // Otherwise a first commit says that it has begun, and with which migrations.
};

// Makes one commit, and returns whether the revert is complete.
bool advance(const Workspace& workspace, const RevertOptions& options, const Lease& lease,
             BatchCommitter& committer, RevertStage stage, Reversion& done) {
  bool is_complete = false;
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    Reverter reverter(workspace, options);
    LoggedPromote& promote = reverter.promote();
    lease.check(reverter.state().table());
    is_complete = promote.reverted_ms != 0;
    if (is_complete) return;
    const std::string& batch = promote.undoing_migrations;
    const bool migrations_have_begun = !batch.empty() && committer.has_begun(batch);
    if (!migrations_have_begun && !reverter.has_moved_a_table()) reverter.refuse_losses();
    const bool redrafts =
        !migrations_have_begun &&
        (!stage.is_announced || (!batch.empty() && !committer.obstacle(batch).empty()));
    if (redrafts) redraft(reverter, committer);
    promote.is_reverting = true;
    is_complete = stage.is_direct || !redrafts;
    if (is_complete) done = finish_revert(workspace, transaction, reverter, committer);
    reverter.state().save(transaction);
  });
  return is_complete;
}

void give_names_back(const Workspace& workspace, const std::vector<JournalEntry>& entries) {
  Catalog& catalog = workspace.warehouse.catalog;
  for (const JournalEntry& entry : entries) {
    const TablePtr holder = entry.renames() ? catalog.load_table(entry.table) : nullptr;
    if (holder && holder->metadata.uuid != entry.uuid) clear_name(workspace, entry.table);
  }
  rename_tables_back(catalog, entries);
}

Reversion revert_one(const Workspace& workspace, const RevertOptions& options) {
  Reverter first(workspace, options);
  BatchCommitter committer(workspace.migrator);
  Reversion done{first.promote()};
  if (first.promote().reverted_ms == 0) {
    const RevertOptions exact{first.promote().id, options.keep_migrations, false, options.discards};
    Strings names{"revert " + exact.id};
    for (const TableName& table : first.tables()) names.push_back("table " + table.text());
    const auto lease = take_lease(workspace, names);
    const bool is_direct =
        !first.journal().renames() &&
        (first.migrations().empty() ? workspace.warehouse.catalog.is_exact()
                                    : can_commit_with_state(workspace, committer));
    for (int round = 0; !advance(workspace, exact, *lease, committer, {is_direct, round > 0}, done);
         ++round) {
      if (round == kMaxRevertRounds)
        throw first.refuse("its migrated tables keep changing",
                           "stop their writers, then revert again");
      // Only now that the log says that the revert has begun.
      give_names_back(workspace, first.logged());
    }
  }
  if (!first.migrations().empty()) committer.drop_created_tables(first.migrations());
  return done;
}

}  // namespace

bool is_refresh(const Workspace& workspace, const std::string& id) {
  Reverter reverter(workspace, {.id = id});
  return reverter.is_refresh(reverter.journal());
}

Reversion plan_revert(const Workspace& workspace, const RevertOptions& options) {
  Reverter reverter(workspace, options);
  if (reverter.promote().reverted_ms != 0) return {reverter.promote()};
  const bool has_begun = reverter.promote().is_reverting;
  Reversion plan;
  if (options.with_refreshes && !has_begun) {
    plan = plan_with_refreshes(workspace, reverter, options.discards);
  } else {
    if (!has_begun) reverter.refuse_losses();
    Transaction uncommitted(workspace.warehouse);
    plan = reverter.restore_tables(uncommitted);
  }
  if (reverter.migrations().empty()) return plan;
  if (!has_begun) {
    const Migrator migrator = workspace.migrator();
    History history(migrator.warehouse, migrator.engine, migrator.settings.meta_space);
    reverter.inverse(migrator, Records::load(migrator, history));
  }
  plan.migrations = plan.promote.migrations;
  return plan;
}

Reversion revert(const Workspace& workspace, const RevertOptions& options) {
  if (!options.with_refreshes) return revert_one(workspace, options);
  const Reversion plan = plan_revert(workspace, options);
  Strings ids = plan.refreshes;
  ids.push_back(plan.promote.id);
  Reversion all{.promote = plan.promote, .refreshes = plan.refreshes};
  for (const std::string& id : ids) {
    const Reversion done =
        revert_one(workspace, {id, options.keep_migrations, false, options.discards});
    for (const auto& [table, head] : done.restored) all.restored[table] = head;
    all.kept.append_range(done.kept);
    all.shortfalls.append_range(done.shortfalls);
    all.migrations.append_range(done.migrations);
  }
  return all;
}

}  // namespace reble
