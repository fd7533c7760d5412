#include "publish/journal.h"

#include <format>
#include <ranges>

#include "publish/fast_forward.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

std::vector<TableName> tables_of(const Journal& journal) {
  return journal.entries | std::views::transform(&JournalEntry::table) |
         std::ranges::to<std::vector>();
}

// The mirror is set in the very commit that moves the base, and outlives later writes and expiry.
bool is_published(const TablePtr& table, const JournalEntry& entry, const std::string& base_ref) {
  const auto promoted = table && table->metadata.uuid == entry.uuid
                            ? last_promoted(table->metadata, base_ref)
                            : std::nullopt;
  return promoted && promoted->run_id == entry.run_id;
}

// By a later build of its table, in a promote that had to start again.
bool is_replaced(const Journal& journal, const JournalEntry& entry) {
  return &*std::ranges::find_last(journal.entries, entry.table, &JournalEntry::table).begin() !=
         &entry;
}

Change undoing(const TableMetadata& table, const std::string& base_ref) {
  Change undo;
  undo.updates.push_back(table.refs.contains(base_ref)
                             ? Update(SetRef{base_ref, table.refs.at(base_ref)})
                             : RemoveRef{base_ref});
  for (const std::string& key : history_keys(base_ref))
    undo.updates.push_back(table.properties.contains(key)
                               ? Update(SetProperties{{{key, table.properties.at(key)}}})
                               : RemoveProperties{{key}});
  if (base_ref != kMain) return undo;
  undo.updates.insert(undo.updates.end(), {SetCurrentSchema{table.current_schema_id},
                                           SetDefaultSpec{table.default_spec_id},
                                           SetDefaultSortOrder{table.default_sort_order_id}});
  return undo;
}

std::string find_obstacle(const BranchView& view, const JournalEntry& entry) {
  const TablePtr table = view.catalog().table(entry.table);
  if (!table || table->metadata.uuid != entry.uuid ||
      table->metadata.snapshot(entry.snapshot_id) == nullptr)
    return std::format("the build of {} is gone", entry.table.text());
  if (base_token(view.base(entry.table)) == entry.base_token) return {};
  return std::format("drift: {} changed on {} during the promote", entry.table.text(),
                     view.record().base_ref);
}

// Adds the commit that takes a table back, unless that would lose what was written since.
bool restore(Transaction& transaction, const TablePtr& table, const JournalEntry& entry,
             const std::string& base_ref) {
  const TableMetadata& metadata = table->metadata;
  const TableState now = TableState::at_ref(table, base_ref);
  Change undo = change_from_json(parse_json(entry.undo));
  const auto* back = std::get_if<SetRef>(&undo.updates.at(0));
  if (rows_version(now) != entry.rows || now.schema_id != entry.schema_id ||
      (back != nullptr && metadata.snapshot(back->ref.snapshot_id) == nullptr))
    return false;
  std::erase_if(undo.updates, [&](const Update& update) {
    const auto* removed = std::get_if<RemoveProperties>(&update);
    return removed != nullptr && !metadata.properties.contains(removed->keys.at(0));
  });
  undo.requirements = {AssertUuid{metadata.uuid}, AssertRef{base_ref, metadata.head(base_ref)},
                       AssertCurrentSchema{metadata.current_schema_id}};
  transaction.add(table->name, undo);
  return true;
}

// Commits what `work` makes of the branch as it is now, for as long as the lease is held.
void with_branch(const Warehouse& warehouse, const std::string& space, const BranchRecord& known,
                 const Lease& lease,
                 const std::function<void(Transaction&, CatalogView&, BranchRecord)>& work) {
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    CatalogView catalog(warehouse.catalog, space, tables_of(known.journal));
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
  return {.table = table,
          .uuid = built.table->metadata.uuid,
          .snapshot_id = built.snapshot()->id,
          .rows = rows_version(built),
          .schema_id = built.schema_id,
          .run_id = check_publishable(built, base_ref).run_id,
          .base_token = base_token(view.base(table)),
          .replaced_fingerprint = replaced ? replaced->fingerprint : "",
          .replaced_source_hash = replaced ? replaced->source_hash : "",
          .undo = dump_json(to_json(undoing(built.table->metadata, base_ref), nullptr))};
}

void extend_journal(CatalogView& catalog, BranchRecord& record,
                    const std::vector<JournalEntry>& entries) {
  std::vector<JournalEntry>& kept = record.journal.entries;
  std::erase_if(kept, [&](const JournalEntry& old) {
    return !is_published(catalog.table(old.table), old, record.base_ref) ||
           std::ranges::contains(entries, old.snapshot_id, &JournalEntry::snapshot_id);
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

std::vector<TableName> published_tables(Catalog& catalog, const BranchRecord& record) {
  std::vector<TableName> published;
  for (const auto& [entry, table] :
       std::views::zip(record.journal.entries, catalog.load_tables(tables_of(record.journal)))) {
    if (is_published(table, entry, record.base_ref)) published.push_back(entry.table);
  }
  return published;
}

int64_t publish_entry(Transaction& transaction, Storage& storage, const BranchView& view,
                      const JournalEntry& entry) {
  std::optional<ModelVersion> replaced;
  if (!entry.replaced_fingerprint.empty())
    replaced = ModelVersion{entry.replaced_fingerprint, entry.replaced_source_hash};
  return fast_forward(transaction, storage,
                      {view.catalog().table(entry.table), entry.snapshot_id, entry.schema_id},
                      view.record().base_ref, replaced);
}

void close_promoted(Transaction& transaction, Catalog& catalog, CatalogView& view, State state,
                    const BranchRecord& record, const std::vector<JournalEntry>& entries) {
  remove_refs(transaction, catalog, record);
  // A branch made from another hands its tables on to that one.
  if (const BranchRecord* found = state.find(record.base_ref)) {
    BranchRecord parent = *found;
    for (const JournalEntry& entry : entries) {
      parent.scope.insert(entry.table);
      parent.anchors.try_emplace(entry.table,
                                 anchor_at(BranchView(view, parent).base(entry.table)));
    }
    state.put(parent);
  }
  state.close(record, true);
  state.save(transaction);
}

JournalOutcome finish_journal(const Warehouse& warehouse, const std::string& space,
                              const BranchRecord& record, const Lease& lease) {
  JournalOutcome outcome;
  with_branch(warehouse, space, record, lease,
              [&](Transaction& transaction, CatalogView& catalog, BranchRecord now) {
                outcome = {.obstacle = now.journal.run_id == now.last_run_id
                                           ? ""
                                           : "the branch was run again during the promote"};
                const BranchView view(catalog, now);
                std::vector<JournalEntry> remaining;
                for (const JournalEntry& entry : now.journal.entries) {
                  const TablePtr table = catalog.table(entry.table);
                  if (is_published(table, entry, now.base_ref)) {
                    outcome.heads[entry.table] = table->metadata.head(now.base_ref);
                  } else if (!is_replaced(now.journal, entry)) {
                    if (outcome.obstacle.empty()) outcome.obstacle = find_obstacle(view, entry);
                    remaining.push_back(entry);
                  }
                }
                if (outcome.obstacle.empty() && !remaining.empty()) {
                  for (const JournalEntry& entry : remaining)
                    outcome.heads[entry.table] =
                        publish_entry(transaction, warehouse.storage, view, entry);
                  const State state = catalog.state().with_current_leases(warehouse.catalog);
                  lease.check(state.table());
                  state.assert_unchanged(transaction);
                } else if (outcome.heads.empty()) {
                  now.journal = {};
                  store(transaction, catalog.state(), now);
                }
              });
  if (!outcome.obstacle.empty()) return outcome;
  // Only now do the branch's refs go, so that an abort finds them whole.
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    CatalogView catalog(warehouse.catalog, space, {});
    const BranchRecord* now = catalog.state().find(record.name);
    if (now != nullptr && now->epoch == record.epoch)
      close_promoted(transaction, warehouse.catalog, catalog, catalog.state(), *now,
                     now->journal.entries);
  });
  return outcome;
}

AbortOutcome abort_journal(const Warehouse& warehouse, const std::string& space,
                           const BranchRecord& record, const Lease& lease) {
  // Said first, so that nobody finishes a promote of which a part was taken back.
  with_branch(warehouse, space, record, lease,
              [&](Transaction& transaction, CatalogView& catalog, BranchRecord now) {
                now.journal.is_aborting = true;
                store(transaction, catalog.state(), now);
              });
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
