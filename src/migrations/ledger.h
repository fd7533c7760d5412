#pragma once

#include "migrations/changes.h"
#include "migrations/history.h"
#include "publish/state_table.h"

namespace reble {

// What the history's row has no column for.
struct RevisionRecord {
  // That of its row. Once they differ, another tool has been at the version.
  std::string applied_at;
  std::string checksum;
  std::string author;
  int attempts = 0;
  bool partial = false;  // It failed after committing some of its changes.
  Json undo;             // Null unless we ran its upgrade.
};

// A revision whose commits are under way, one table at a time.
struct OpenAttempt {
  struct Table {
    TableName name;
    std::string uuid;  // Both are empty for a name that was free.
    std::string metadata_location;
    SnapshotId head;
    std::string digest;  // Of the change that is committed under this name.
    bool moves = false;
  };

  std::string version;
  bool upgrade = true;
  std::string id;
  std::string applied_at;
  std::string checksum;
  bool live = false;          // It uses PyIceberg directly, so nothing is known of its progress.
  std::vector<Table> tables;  // As they were before it.
  std::vector<int64_t> snapshot_ids;  // As its draft has them.
  Json undo;
  Shapes shapes;             // As it leaves them.
  bool is_recorded = false;  // Not stored: found from the history, which has its row.
};

// One namespace's part of the state table that lies beside the history.
class Ledger {
 public:
  Ledger(StateTable state, const std::string& space)
      : state_(std::move(state)), prefix_("reble.migration/" + space + "/") {}

  [[nodiscard]] const StateTable& state() const { return state_; }

  // Empty but for the attempts, unless it belongs to this very row.
  [[nodiscard]] RevisionRecord record(const HistoryRows& rows, const std::string& version) const;
  void put(const std::string& version, const RevisionRecord& record);

  [[nodiscard]] std::optional<OpenAttempt> open_attempt() const;
  void open(const OpenAttempt& attempt);
  void close() { state_.erase(prefix_ + "open"); }

  // The tables as our revisions left them. None once the history has moved on without us.
  [[nodiscard]] Shapes shapes(const HistoryRows& rows) const;
  void put_shapes(const Shapes& shapes, const HistoryRows& rows);

 private:
  StateTable state_;
  std::string prefix_;
};

}  // namespace reble
