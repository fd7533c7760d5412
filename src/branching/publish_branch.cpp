#include "branching/publish_branch.h"

#include <format>

#include "base/threads.h"
#include "branching/rehearse.h"
#include "branching/renaming.h"
#include "build/citation.h"
#include "project/view_versions.h"
#include "publish/departures.h"
#include "publish/promote_log.h"
#include "publish/refs.h"

namespace reble {
namespace {

// The views were read when the command began, which may be long ago.
void refuse_replaced_views(const Workspace& workspace, const ModelList& models) {
  Properties read;
  for (const Model* model : models) read.merge(view_versions(model->facts));
  for (const auto& [name, version] : read) {
    if (current_view_version(workspace.warehouse.catalog, name) != version)
      throw nothing_published(
          std::format("drift: {} was replaced during the promote", file_in_words(name)));
  }
}

// Checks that the branch is still what was reviewed, and gives an entry for each table to publish.
std::vector<JournalEntry> entries_to_publish(const Workspace& workspace, const BranchView& view,
                                             const BranchView& reviewed, const PromotePlan& plan) {
  const BranchRecord& record = view.record();
  refuse_replaced_views(workspace, plan.models);
  std::vector<JournalEntry> entries;
  for (const Model* model : plan.models) {
    const TableName& name = model->table;
    const TableState built = view.read(name);
    if (built.snapshot_id != reviewed.read(name).snapshot_id)
      throw nothing_published(
          std::format("{} was written on the branch during the promote", name.text()));
    if (base_token(view.base(name)) != view.anchor_token(name))
      throw nothing_published(
          std::format("drift: {} changed on {} during the promote", name.text(), record.base_ref));
    if (const Reason staleness = check_staleness(workspace, view, *model); staleness.is_stale())
      throw nothing_published(
          std::format("{} went stale during the promote ({})", model->name, staleness.words()));
    if (!view.has_built(name)) continue;
    // For a table that another tool built, git knows which SQL this replaces.
    auto promoted = provenance_of(view.base(name));
    if (!promoted) promoted = last_promoted(built.table->metadata, record.base_ref);
    entries.push_back(journal_entry(
        view, name,
        promoted ? std::optional(promoted->version) : workspace.git().version_before(*model)));
  }
  for (const auto& [table, fingerprint] : record.departures.retired) {
    const TableState base = view.base(table);
    if (!base.table || is_retired(base)) continue;
    if (base_token(base) != base_token(reviewed.base(table)))
      throw nothing_published(
          std::format("drift: {} changed on main during the promote", table.text()));
    entries.push_back(retiring_entry(view, table));
  }
  return entries;
}

}  // namespace

Unpublished nothing_published(const std::string& why) {
  return Unpublished({Exit::Blocked, why, "look at reble status, then promote again"});
}

void note_journal(const State& state, const BranchRecord& record, Promotion& promotion) {
  const std::string& batch = record.journal.migrations;
  promotion.id =
      record.journal.is_open() && state.find(record.base_ref) == nullptr ? promote_id(record) : "";
  promotion.departures = {};
  for (const JournalEntry& entry : record.journal.entries) {
    if (entry.retires) promotion.departures.retired[entry.table] = entry.replaced_fingerprint;
    if (entry.renames()) promotion.departures.renamed[entry.table] = entry.renamed_to;
  }
  promotion.migrations = batch.empty() ? Rehearsal() : record.rehearsal;
  promotion.creates_tables = !batch.empty() && creates_tables(batch);
}

JournalOutcome publish_branch(const Workspace& workspace, const BranchView& reviewed,
                              const PromotePlan& plan, const RunIdentity& run,
                              BatchCommitter& migrations, Promotion& promotion) {
  const Warehouse& warehouse = workspace.warehouse;
  const bool migrates =
      !reviewed.record().rehearsal.revisions.empty() && reviewed.record().base_ref == kMain;
  const bool is_direct =
      migrates ? can_commit_with_state(workspace, migrations) : warehouse.catalog.is_exact();
  for (const TableName& name : reviewed.record().departures.renamed | std::views::values) {
    if (reviewed.record().base_ref == kMain) clear_name(workspace, name);
  }
  JournalOutcome outcome;
  BranchRecord record;
  bool is_journalled = false;
  commit_with_pins(warehouse, [&](Transaction& transaction, PinTags& pins) {
    CatalogView catalog = workspace.look_at(reviewed.record());
    State state = catalog.state();
    run.lease->check(state.table());
    record = state.still_same(reviewed.record());
    const BranchView view(catalog, record);
    const bool had_journal = record.journal.is_open();
    const std::vector<JournalEntry> entries = entries_to_publish(workspace, view, reviewed, plan);
    refuse_unbuilt_readers(workspace, view);
    if (migrates) state.refuse_unfinished_migrations(record.name);
    extend_journal(catalog, record, entries);
    Journal& journal = record.journal;
    journal.migrations = migrates ? batch_to_publish(migrations, record) : "";
    std::tie(journal.changeset, journal.author, journal.commit) =
        std::tuple(run.changeset, run.author, cite(workspace.git(), run.commit, plan.models));
    note_journal(state, record, promotion);
    is_journalled = journal.is_open() && (had_journal || !is_direct || journal.renames());
    if (is_journalled) {
      state.put(record);
      state.note_checks(promotion.checks_seen);
      state.save(transaction);
      return;
    }
    const BranchView with_journal(catalog, record);
    for (const JournalEntry& entry : entries)
      outcome.heads[entry.table] =
          publish_entry(transaction, warehouse.storage, with_journal, entry);
    if (migrates) migrations.add_to(transaction, journal.migrations);
    state = state.with_current_leases(warehouse.catalog);
    run.lease->check(state.table());
    state.note_checks(promotion.checks_seen);
    close_promoted(transaction, pins, warehouse, catalog, state, record);
  });
  if (!is_journalled) return outcome;
  // From here an interrupt would only leave main half published.
  const Uninterruptible finishing;
  return finish_journal(warehouse, workspace.settings.space, record, *run.lease, migrations);
}

}  // namespace reble
