#pragma once

#include "project/model.h"
#include "publish/branch_view.h"
#include "publish/lease.h"
#include "publish/pin_tags.h"

// Publishing a branch's tables where the catalog cannot be trusted with all of them at once. The
// journal is stored first, and from then on any machine can finish or abort it, with no model
// files.
namespace reble {

// What publishing the branch's build of a table takes, and what undoing that would.
JournalEntry journal_entry(const BranchView& view, const TableName& table,
                           const std::optional<ModelVersion>& replaced);
// Adds the entries to the record's journal, in place of those that are not yet published.
void extend_journal(CatalogView& catalog, BranchRecord& record,
                    const std::vector<JournalEntry>& entries);
// The last entry of each table.
std::vector<JournalEntry> final_entries(const Journal& journal);

std::vector<TableName> published_tables(Catalog& catalog, const BranchRecord& record);

// Adds the entry's fast-forward to a transaction, and returns the base's new head.
int64_t publish_entry(Transaction& transaction, Storage& storage, const BranchView& view,
                      const JournalEntry& entry);
// Removes the branch's refs and pins, and its record, and logs the promote that its journal holds.
void close_promoted(Transaction& transaction, PinTags& pins, const Warehouse& warehouse,
                    CatalogView& view, State state, const BranchRecord& record);

// Commits a batch of revisions from its stored form alone.
class StoredMigrations {
 public:
  virtual ~StoredMigrations() = default;

  virtual bool has_begun(const std::string& batch) = 0;
  // Why the rest of it no longer fits the tables; else empty.
  virtual std::string obstacle(const std::string& batch) = 0;
  // Adds whatever of it is not yet committed.
  virtual void add_to(Transaction& transaction, const std::string& batch) = 0;
};

struct JournalOutcome {
  // Why the rest cannot be published as it was built. The journal stays only if a part of it is.
  std::string obstacle;
  std::map<TableName, SnapshotId> heads;  // Of the tables that are published.
  bool migrations_have_begun = false;

  [[nodiscard]] bool has_begun() const { return !heads.empty() || migrations_have_begun; }
};

JournalOutcome finish_journal(const Warehouse& warehouse, const std::string& space,
                              const BranchRecord& record, const Lease& lease,
                              StoredMigrations& migrations);

struct AbortOutcome {
  std::vector<TableName> restored;
  std::vector<TableName> kept;  // Published, and written to since.
};

// Puts the published tables back and clears the journal. The branch stays open.
AbortOutcome abort_journal(const Warehouse& warehouse, const std::string& space,
                           const BranchRecord& record, const Lease& lease);

}  // namespace reble
