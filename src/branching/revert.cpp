#include "branching/revert.h"

#include <format>

#include "base/threads.h"
#include "branching/claim.h"
#include "branching/rehearse.h"
#include "migrations/batch.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/take_back.h"

namespace reble {
namespace {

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

// One logged promote, and the warehouse as it is now.
class Reverter {
 public:
  Reverter(const Workspace& workspace, const RevertOptions& options)
      : workspace_(workspace),
        state_(workspace.load_state()),
        position_(position_in_log(state_, options.id)),
        journal_(read_promote(workspace.warehouse.storage, promote())),
        catalog_(workspace.warehouse.catalog, workspace.settings.space, tables()) {
    if (options.keep_migrations) journal_.migrations.clear();
  }

  LoggedPromote& promote() { return state_.log().at(position_); }
  [[nodiscard]] const std::string& migrations() const { return journal_.migrations; }
  [[nodiscard]] const State& state() const { return state_; }

  [[nodiscard]] std::vector<TableName> tables() const {
    return journal_.entries | std::views::transform(&JournalEntry::table) |
           std::ranges::to<std::vector>();
  }

  // A revert that was cut off before it changed anything starts afresh.
  bool has_moved_a_table() {
    return promote().is_reverting &&
           std::ranges::any_of(journal_.entries,
                               [&](const JournalEntry& entry) { return is_back(entry); });
  }

  void refuse_losses() {
    for (const LoggedPromote& later :
         state_.log() | std::views::drop(position_ + 1) | std::views::reverse) {
      if (later.reverted_ms != 0 || later.base_ref != promote().base_ref) continue;
      for (const JournalEntry& entry : read_promote(workspace_.warehouse.storage, later).entries) {
        if (const std::string tie = dependence_of(entry); !tie.empty())
          throw refuse(std::format("the later promote {} of change-set {} {}", later.id,
                                   later.changeset, tie),
                       "revert that one first: reble revert " + later.id);
      }
    }
    for (const auto& [name, record] : state_.branches()) {
      if (std::ranges::any_of(record.journal.entries, [&](const JournalEntry& entry) {
            return own_entry(entry.table.text()) != nullptr;
          }))
        throw refuse(
            std::format("the promote of {} shares a table with it, and has not finished", name),
            std::format("reble promote --branch {} finishes it", name));
    }
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      const std::string why = is_published(table, entry, promote().base_ref)
                                  ? why_not_restorable(table, entry, promote().base_ref)
                                  : "has been dropped or replaced since";
      if (!why.empty())
        throw refuse(
            std::format("{} {}", entry.table.text(), why),
            "go forward instead: restore the earlier SQL, then run it with --models and promote");
    }
  }

  Reversion restore_tables(Transaction& transaction) {
    Reversion done{promote()};
    for (const JournalEntry& entry : journal_.entries) {
      const TablePtr table = catalog_.table(entry.table);
      if (is_back(entry) || (is_published(table, entry, promote().base_ref) &&
                             restore(transaction, table, entry, promote().base_ref))) {
        done.restored[entry.table] = head_before(entry);
      } else {
        done.kept.push_back(entry.table);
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

  // How a later promote's table rests on this promote; empty if it does not.
  std::string dependence_of(const JournalEntry& later) {
    if (own_entry(later.table.text()) != nullptr)
      return "published " + later.table.text() + " again";
    const auto built =
        provenance_of(TableState::at_ref(catalog_.table(later.table), promote().base_ref));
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
  State state_;
  size_t position_;
  Journal journal_;
  CatalogView catalog_;
};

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
      workspace.report.warn(std::format(
          "the revisions {} are not wholly rolled back ({}); reble schema check shows what is left",
          join(promote.migrations), obstacle));
    }
  }
  promote.is_reverting = false;
  promote.reverted_ms = transaction.now_ms();
  promote.reverted_by = workspace.author;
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

}  // namespace

Reversion plan_revert(const Workspace& workspace, const RevertOptions& options) {
  Reverter reverter(workspace, options);
  if (reverter.promote().reverted_ms != 0) return {reverter.promote()};
  if (!reverter.promote().is_reverting) {
    reverter.refuse_losses();
    if (!reverter.migrations().empty()) {
      const Migrator migrator = workspace.migrator();
      History history(migrator.warehouse, migrator.engine, migrator.settings.meta_space);
      reverter.inverse(migrator, Records::load(migrator, history));
    }
  }
  Transaction uncommitted(workspace.warehouse);
  Reversion plan = reverter.restore_tables(uncommitted);
  if (!reverter.migrations().empty()) plan.migrations = plan.promote.migrations;
  return plan;
}

Reversion revert(const Workspace& workspace, const RevertOptions& options) {
  Reverter first(workspace, options);
  BatchCommitter committer(workspace.migrator);
  Reversion done{first.promote()};
  if (first.promote().reverted_ms == 0) {
    const RevertOptions exact{first.promote().id, options.keep_migrations};
    Strings names{"revert " + exact.id};
    for (const TableName& table : first.tables()) names.push_back("table " + table.text());
    const auto lease = take_lease(workspace, names);
    const bool is_direct = first.migrations().empty() ? workspace.warehouse.catalog.is_exact()
                                                      : can_commit_with_state(workspace, committer);
    for (int round = 0; !advance(workspace, exact, *lease, committer, {is_direct, round > 0}, done);
         ++round) {
      if (round == kMaxRevertRounds)
        throw first.refuse("its migrated tables keep changing",
                           "stop their writers, then revert again");
    }
  }
  if (!first.migrations().empty()) committer.drop_created_tables(first.migrations());
  return done;
}

}  // namespace reble
