#pragma once

#include "build/site.h"
#include "publish/lease.h"
#include "publish/provenance.h"
#include "publish/table_setup.h"

namespace reble {

// The run that a build belongs to.
struct RunIdentity {
  std::string run_id;
  std::string changeset;
  const Lease* lease = nullptr;  // None for a run that has nothing to write.
  std::string author;
  std::string commit;
  int64_t keep_refs_ms = 0;  // How long other engines' expiry must spare the branch.
};

// A model's next rows, in files that are written and not yet committed.
struct TableWrite {
  PreparedTable target;
  std::optional<TableState> start;  // The rows that it changes. None: it replaces them all.
  std::vector<DataFile> added;      // Data files and delete files.
  std::set<std::string> removed;    // Likewise, of those that `start` has.
  std::optional<MemoryRecord> memory;
  std::vector<KeptRows> kept;

  [[nodiscard]] int64_t rows_written() const;
  // For one that will not be committed. Kept rows may be an earlier build's, so they stay.
  void remove_files(Storage& storage) const;
};

// The only place where a build is committed. It becomes the branch's head, parented on the base so
// that drafts never enter main's history. If that surely fails, the added files are deleted.
void commit_write(const Warehouse& warehouse, const BranchView& view, const TableWrite& write,
                  Provenance provenance, const RunIdentity& run);

}  // namespace reble
