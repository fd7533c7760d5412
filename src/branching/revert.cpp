#include "branching/revert.h"

#include <deque>
#include <format>

#include "base/threads.h"
#include "branching/claim.h"
#include "branching/rehearse.h"
#include "branching/renaming.h"
#include "branching/reverter.h"
#include "publish/departures.h"
#include "publish/promote_log.h"
#include "publish/take_back.h"

namespace reble {
namespace {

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
  // Otherwise a first commit says that it has begun, and with which migrations.
  bool is_announced = false;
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
