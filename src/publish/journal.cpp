#include "publish/journal.h"

#include <format>
#include <ranges>

#include "publish/departures.h"
#include "publish/fast_forward.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/refresh_failure.h"
#include "publish/refs.h"
#include "publish/restate.h"
#include "publish/take_back.h"

namespace reble {
namespace {

// By a later build of its table, in a promote that had to start again.
bool is_replaced(const Journal& journal, const JournalEntry& entry) {
  return &*std::ranges::find_last(journal.entries, entry.table, &JournalEntry::table).begin() !=
         &entry;
}

std::string find_obstacle(const BranchView& view, const JournalEntry& entry) {
  const TablePtr table = view.catalog().table(entry.table);
  if (!table || table->metadata.uuid != entry.uuid ||
      (!entry.retires && table->metadata.snapshot(entry.snapshot_id) == nullptr))
    return std::format("the build of {} is gone", entry.table.text());
  if (base_token(view.base(entry.table)) == entry.base_token &&
      !has_lost_footing({table, entry.snapshot_id, entry.schema_id}, view.base(entry.table)))
    return {};
  return std::format("drift: {} changed on {} during the promote", entry.table.text(),
                     view.record().base_ref);
}

// Returns the entries that are still to be published.
std::vector<JournalEntry> survey(const BranchView& view, StoredMigrations& migrations,
                                 JournalOutcome& outcome) {
  const BranchRecord& record = view.record();
  const Journal& journal = record.journal;
  if (journal.run_id != record.last_run_id)
    outcome.obstacle = "the branch was run again during the promote";
  std::vector<JournalEntry> remaining;
  for (const JournalEntry& entry : journal.entries) {
    const TablePtr table = table_of(view.catalog(), entry);
    if (is_published(table, entry, record.base_ref)) {
      outcome.heads[entry.table] = table->metadata.head(record.base_ref);
    } else if (!is_replaced(journal, entry)) {
      if (outcome.obstacle.empty()) outcome.obstacle = find_obstacle(view, entry);
      remaining.push_back(entry);
    }
  }
  if (journal.migrations.empty()) return remaining;
  outcome.migrations_have_begun = migrations.has_begun(journal.migrations);
  if (outcome.obstacle.empty()) outcome.obstacle = migrations.obstacle(journal.migrations);
  return remaining;
}

// Commits what `work` makes of the branch as it is now, for as long as the lease is held.
void with_branch(const Warehouse& warehouse, const std::string& space, const BranchRecord& known,
                 const Lease& lease,
                 const std::function<void(Transaction&, CatalogView&, BranchRecord)>& work) {
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    CatalogView catalog(warehouse.catalog, space, known.journal.tables());
    lease.check(catalog.state().table());
    work(transaction, catalog, catalog.state().still_open(known));
  });
}

void store(Transaction& transaction, State state, const BranchRecord& record) {
  state.put(record);
  state.save(transaction);
}

}  // namespace

JournalEntry journal_entry(const BranchView& view, const TableName& table,
                           const std::optional<ModelVersion>& replaced) {
  const TableState built = view.read(table);
  const std::string& base_ref = view.record().base_ref;
  const auto& renamed = view.record().departures.renamed;
  const Provenance build = check_publishable(built, base_ref);
  return {
      .table = table,
      .uuid = built.table->metadata.uuid,
      .snapshot_id = built.snapshot()->id,
      .rows = rows_version(built),
      .schema_id = built.schema_id,
      .run_id = build.run_id,
      .base_token = base_token(view.base(table)),
      .replaced_fingerprint = replaced ? replaced->fingerprint : "",
      .replaced_source_hash = replaced ? replaced->source_hash : "",
      .undo =
          dump_json(to_json(undoing(built.table->metadata, base_ref, build.descriptions), nullptr)),
      .renamed_to = base_ref == kMain && renamed.contains(table) ? renamed.at(table) : TableName()};
}

void extend_journal(CatalogView& catalog, BranchRecord& record,
                    const std::vector<JournalEntry>& entries) {
  std::vector<JournalEntry>& kept = record.journal.entries;
  std::erase_if(kept, [&](const JournalEntry& old) {
    return !is_published(catalog.table(old.table), old, record.base_ref) ||
           (!old.retires &&
            std::ranges::contains(entries, old.snapshot_id, &JournalEntry::snapshot_id));
  });
  for (JournalEntry entry : entries) {
    // A table that is published a second time goes back to where it was before the first.
    const auto first = std::ranges::find(kept, entry.table, &JournalEntry::table);
    if (first != kept.end() && rows_version(TableState::at_ref(catalog.table(entry.table),
                                                               record.base_ref)) == first->rows)
      entry.undo = first->undo;
    kept.push_back(std::move(entry));
  }
  record.journal.run_id = record.last_run_id;
}

std::vector<JournalEntry> final_entries(const Journal& journal) {
  std::vector<JournalEntry> entries;
  for (const JournalEntry& entry : journal.entries) {
    if (!is_replaced(journal, entry)) entries.push_back(entry);
  }
  return entries;
}

std::vector<TableName> published_tables(Catalog& catalog, const BranchRecord& record) {
  std::vector<TableName> published;
  for (const auto& [entry, table] :
       std::views::zip(record.journal.entries, catalog.load_tables(record.journal.tables()))) {
    if (is_published(!table && entry.renames() ? catalog.load_table(entry.renamed_to) : table,
                     entry, record.base_ref))
      published.push_back(entry.table);
  }
  return published;
}

int64_t publish_entry(Transaction& transaction, Storage& storage, const BranchView& view,
                      const JournalEntry& entry) {
  if (entry.retires) return add_retirement(transaction, view, entry);
  std::optional<ModelVersion> replaced;
  if (!entry.replaced_fingerprint.empty())
    replaced = ModelVersion{entry.replaced_fingerprint, entry.replaced_source_hash};
  return fast_forward(transaction, storage,
                      {view.catalog().table(entry.table), entry.snapshot_id, entry.schema_id},
                      view.record().base_ref, replaced);
}

void close_promoted(Transaction& transaction, PinTags& pins, const Warehouse& warehouse,
                    CatalogView& view, State state, const BranchRecord& record) {
  pins.remove_all(record);
  // A branch made from another hands its tables and its rehearsal on to that one.
  if (const BranchRecord* found = state.find(record.base_ref)) {
    BranchRecord parent = *found;
    for (const JournalEntry& entry : record.journal.entries) {
      parent.scope.insert(entry.table);
      parent.anchors.try_emplace(entry.table,
                                 anchor_at(BranchView(view, parent).base(entry.table)));
    }
    for (const auto& [table, order] : record.orders) parent.orders[table].add(order);
    parent.departures.renamed.insert_range(record.departures.renamed);
    if (!record.rehearsal.revisions.empty()) parent.rehearsal = record.rehearsal;
    state.put(parent);
  } else if (record.journal.is_open()) {
    log_promote(transaction, warehouse, state, record);
    note_published(state.table(), record.base_ref, record.journal.tables());
    note_left_names(state, record.journal.entries, promote_id(record), transaction.now_ms());
  }
  state.close(record, true);
  state.save(transaction);
}

JournalOutcome finish_journal(const Warehouse& warehouse, const std::string& space,
                              const BranchRecord& record, const Lease& lease,
                              StoredMigrations& migrations) {
  JournalOutcome outcome;
  with_branch(warehouse, space, record, lease,
              [&](Transaction& transaction, CatalogView& catalog, BranchRecord now) {
                const BranchView view(catalog, now);
                const std::string batch = now.journal.migrations;
                outcome = {};
                const std::vector<JournalEntry> remaining = survey(view, migrations, outcome);
                if (outcome.obstacle.empty() && (!remaining.empty() || !batch.empty())) {
                  for (const JournalEntry& entry : remaining)
                    outcome.heads[entry.table] =
                        publish_entry(transaction, warehouse.storage, view, entry);
                  // Last, so that a promote which can still be aborted has changed no input.
                  if (!batch.empty()) migrations.add_to(transaction, batch);
                  const State state = catalog.state().with_current_leases(warehouse.catalog);
                  lease.check(state.table());
                  state.assert_unchanged(transaction);
                } else if (!outcome.has_begun()) {
                  now.journal = {};
                  store(transaction, catalog.state(), now);
                }
              });
  if (!outcome.obstacle.empty()) return outcome;
  rename_tables(warehouse.catalog, record.journal.entries);
  // Only now do the branch's refs go, so that an abort finds them whole.
  commit_with_pins(warehouse, [&](Transaction& transaction, PinTags& pins) {
    CatalogView catalog(warehouse.catalog, space, {});
    const BranchRecord* now = catalog.state().find(record.name);
    if (now != nullptr && now->epoch == record.epoch)
      close_promoted(transaction, pins, warehouse, catalog, catalog.state(), *now);
  });
  return outcome;
}

AbortOutcome abort_journal(const Warehouse& warehouse, const std::string& space,
                           const BranchRecord& record, const Lease& lease) {
  // On Glue a rename that was cut off leaves the table closed to writers until it is finished.
  if (record.journal.renames() && !record.journal.is_aborting &&
      published_tables(warehouse.catalog, record).size() == record.journal.entries.size()) {
    try {
      rename_tables(warehouse.catalog, record.journal.entries);
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;  // Otherwise it is why the promote is aborted.
    }
  }
  // Said first, so that nobody finishes a promote of which a part was taken back.
  with_branch(warehouse, space, record, lease,
              [&](Transaction& transaction, CatalogView& catalog, BranchRecord now) {
                now.journal.is_aborting = true;
                store(transaction, catalog.state(), now);
              });
  rename_tables_back(warehouse.catalog, record.journal.entries);
  std::set<TableName> restored;
  AbortOutcome outcome;
  with_branch(warehouse, space, record, lease,
              [&](Transaction& transaction, CatalogView& catalog, BranchRecord now) {
                outcome.kept.clear();
                for (const JournalEntry& entry : now.journal.entries | std::views::reverse) {
                  const TablePtr table = catalog.table(entry.table);
                  if (!is_published(table, entry, now.base_ref)) continue;
                  if (restore(transaction, table, entry, now.base_ref)) {
                    restored.insert(entry.table);
                  } else {
                    restored.erase(entry.table);
                    outcome.kept.push_back(entry.table);
                  }
                }
                now.journal = {};
                store(transaction, catalog.state(), now);
              });
  outcome.restored.assign(restored.begin(), restored.end());
  return outcome;
}

}  // namespace reble
