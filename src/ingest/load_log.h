#pragma once

#include "catalog/transaction.h"

// A load's record is its own snapshot, so that loading writes to no other table.
namespace reble {

struct LoggedLoad {
  std::string id;
  TableName table;
  std::string uuid;
  int64_t snapshot_id = 0;
  int schema_id = 0;
  int64_t at_ms = 0;
  std::string mode;
  std::string author;
  int64_t rows = 0;  // In its files.
  Strings files;     // As far as the table remembers them.
  int64_t reverted_ms = 0;
  std::string reverted_by;
};

Properties load_summary(std::string_view mode, const std::string& author, int64_t rows,
                        bool is_first);
// Empty for any other snapshot.
std::string load_id(const Snapshot& snapshot);

// Those whose snapshots have not expired, newest first.
std::vector<LoggedLoad> loads_in(std::span<const TablePtr> tables);

// Throws Error with Exit::Blocked if taking the load back would lose a later write, or needs what
// has expired. Otherwise returns the snapshot from before it, if it was not the table's first.
SnapshotId check_revertable(const TablePtr& table, const LoggedLoad& load);
// The same, and adds the commit that takes it back.
void take_back_load(Transaction& transaction, const TablePtr& table, const LoggedLoad& load,
                    const std::string& author);

Error cannot_revert(const LoggedLoad& load, const std::string& why, const std::string& remedy = {});

}  // namespace reble
