#pragma once

#include "catalog/transaction.h"
#include "engine/duckdb_session.h"

namespace reble {

inline constexpr const char* kHistoryTable = "migration_history";

inline constexpr const char* kApplied = "applied";
inline constexpr const char* kRolledBack = "rolled_back";
inline constexpr const char* kFailed = "failed";

struct HistoryRow {
  std::string version;
  std::string space;
  std::optional<std::string> description;
  std::string applied_at;
  std::string status;
  std::optional<std::string> error;

  bool operator==(const HistoryRow&) const = default;
};

using HistoryRows = std::map<std::string, HistoryRow>;  // By version.

// Cut to the length that the history keeps.
std::string history_error(std::string_view text);
// Under the table's column names.
Json to_json(const HistoryRow& row);

// The table migration_history, as iceberg-ops keeps it: one row for each version and namespace.
// A null table is one that does not exist yet.
class History {
 public:
  History(const Warehouse& warehouse, Engine& engine, const std::string& meta_space)
      : warehouse_(warehouse), engine_(engine), name_{meta_space, kHistoryTable} {}

  [[nodiscard]] const TableName& name() const { return name_; }
  HistoryRows rows(const TablePtr& table, const std::string& space);
  // Each row takes the place of its version's.
  void write(Transaction& transaction, const TablePtr& table, const std::vector<HistoryRow>& rows);

 private:
  const std::vector<HistoryRow>& all_rows(const TablePtr& table);
  DuckDbSession& session();

  const Warehouse& warehouse_;
  Engine& engine_;
  TableName name_;
  std::optional<DuckDbSession> session_;  // Kept, since opening one costs a tenth of a revision.
  // Those last read or written, so that a run of revisions reads no file twice.
  SnapshotId known_snapshot_;
  std::vector<HistoryRow> known_rows_;
};

}  // namespace reble
