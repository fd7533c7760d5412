#pragma once

#include <map>
#include <set>

#include "publish/memory_record.h"
#include "publish/rehearsal.h"
#include "publish/state_table.h"

namespace reble {

// Where a table stood on the base when a branch first needed it.
struct Anchor {
  std::string uuid;  // Empty: there was no table.
  SnapshotId snapshot_id;
  int schema_id = 0;
  std::string token;  // Its base_token.
  std::string tag;    // Set for a table that the branch reads, which may lack a tag of that name.

  bool operator==(const Anchor&) const = default;
};

// A change-set that names a branch.
struct Binding {
  std::string changeset;
  std::string source;  // explicit, env, git or default.
  std::string owner;   // Set for "local", which is one change-set for each user.

  [[nodiscard]] bool names(const Binding& other) const {
    return changeset == other.changeset && owner == other.owner;
  }
  bool operator==(const Binding&) const = default;
};

// One table's part in a promote.
struct JournalEntry {
  TableName table;
  std::string uuid;
  int64_t snapshot_id = 0;  // The build.
  int64_t rows = 0;         // Its rows_version.
  int schema_id = 0;
  std::string run_id;
  std::string base_token;  // Of the state that it replaces.
  std::string replaced_fingerprint;
  std::string replaced_source_hash;
  std::string undo;      // A commit request's JSON.
  bool retires = false;  // There is no build, and the table is emptied.
  TableName renamed_to;  // Once every table is published.

  [[nodiscard]] bool renames() const { return !renamed_to.name.empty(); }
  bool operator==(const JournalEntry&) const = default;
};

// A promote that has begun to move the base.
struct Journal {
  std::vector<JournalEntry> entries;
  std::string run_id;  // The branch's last run at the time.
  bool is_aborting = false;
  std::string migrations;  // A stored batch of revisions, committed after the entries.
  std::string changeset;
  std::string author;
  std::string commit;

  static Journal from_text(std::string_view text);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_open() const { return !entries.empty() || !migrations.empty(); }
  [[nodiscard]] std::vector<TableName> tables() const;  // One for each entry.
  [[nodiscard]] size_t table_count() const;
  // No catalog does that within a transaction.
  [[nodiscard]] bool renames() const {
    return std::ranges::any_of(entries, &JournalEntry::renames);
  }
  bool operator==(const Journal&) const = default;
};

// A finished promote. Its journal is kept in a file, so that the state stays small.
struct LoggedPromote {
  std::string id;
  int64_t at_ms = 0;
  std::string changeset;
  std::string author;
  std::string commit;
  std::string branch;
  std::string base_ref;
  Strings migrations;
  std::string file;
  bool is_reverting = false;
  std::string undoing_migrations;  // The stored batch of a revert that is under way.
  int64_t reverted_ms = 0;
  std::string reverted_by;
  std::string evicted_file;  // A record that version 1.0 left for the next promote to delete.

  bool operator==(const LoggedPromote&) const = default;
};

// The tables that leave their names when a branch is promoted.
struct Departures {
  std::map<TableName, std::string> retired;  // With the fingerprint that the base had at the time.
  std::map<TableName, TableName> renamed;    // The rest of the record has the old names.

  bool operator==(const Departures&) const = default;
};

struct BranchRecord {
  std::string name;
  std::string epoch;  // Tells it from an earlier branch of the same name.
  std::string base_ref = kMain;
  std::string author;
  int64_t created_ms = 0;
  std::string last_run_id;
  std::vector<Binding> bindings;
  // Written before the builds start, so that a model that failed or never ran blocks promote.
  std::set<TableName> scope;
  std::set<TableName> deferred;  // Descendants that --depth left out.
  // The models that --models named, each with the fingerprint that the base had at the time.
  std::map<TableName, std::string> named;
  std::map<TableName, Anchor> anchors;
  bool repinned = false;   // A promote moved the pins and has not finished.
  bool transient = false;  // A run for the base made it, and means to publish it at once.
  Journal journal;
  Rehearsal rehearsal;
  std::map<TableName, StepOrder> orders;
  Properties variables;  // What its runs were given with --var, as it was typed.
  Departures departures;

  // Whether the table's ref is this branch's own, or one of its pins.
  [[nodiscard]] bool claims(const TableName& table, const std::string& ref) const {
    const auto anchor = anchors.find(table);
    return anchor != anchors.end() && (ref == anchor->second.tag || ref == name);
  }

  bool operator==(const BranchRecord&) const = default;
};

// The content of the state table: all that is known of branches, for every machine alike.
class State {
 public:
  // `table` is null until a first command has something to record.
  State(TableName name, TablePtr table);
  static State load(Catalog& catalog, const std::string& space);

  // The state as it is now if only leases have changed, and otherwise this one. Slow work asserts
  // that, since its own lease is renewed meanwhile.
  [[nodiscard]] State with_current_leases(Catalog& catalog) const;

  [[nodiscard]] const StateTable& table() const { return table_; }
  StateTable& table() { return table_; }
  [[nodiscard]] const std::map<std::string, BranchRecord>& branches() const { return branches_; }
  [[nodiscard]] const BranchRecord* find(const std::string& branch) const;
  [[nodiscard]] const BranchRecord* bound_to(const Binding& changeset) const;
  // Throws Error if the branch was promoted or discarded since `known` was read.
  [[nodiscard]] const BranchRecord& still_open(const BranchRecord& known) const;
  // The same, and throws with Exit::Blocked if it has changed at all.
  [[nodiscard]] const BranchRecord& still_same(const BranchRecord& known) const;
  // Among the most recent promotes only.
  [[nodiscard]] bool was_promoted(const Binding& changeset, const std::string& branch) const;

  // The newest ones, oldest first.
  [[nodiscard]] const std::vector<LoggedPromote>& log() const { return log_; }
  std::vector<LoggedPromote>& log() { return log_; }
  // Throws Error with Exit::Blocked while a promote or revert that was cut off has migrations to
  // commit, unless it is the promote of this branch.
  void refuse_unfinished_migrations(const std::string& except = {}) const;

  // Hashes of the checks that the latest promotes had in their checkouts.
  [[nodiscard]] const Strings& known_checks() const { return known_checks_; }
  // Some of the others are kept too, since this checkout may be behind.
  void note_checks(const Strings& hashes);

  // Those besides its own in which the project has built tables, whichever checkout did.
  [[nodiscard]] std::set<std::string> namespaces() const;
  void note_namespaces(const std::set<TableName>& tables);

  // Takes the record's change-sets away from any other branch.
  void put(const BranchRecord& record);
  void close(const BranchRecord& record, bool promoted);

  // Makes the transaction fail if the state has changed since it was loaded.
  void assert_unchanged(Transaction& transaction) const;
  // The same, and stores it. Writes nothing if nothing differs.
  void save(Transaction& transaction) const;

 private:
  StateTable table_;
  std::map<std::string, BranchRecord> branches_;
  std::vector<std::pair<std::string, Binding>> promoted_;
  std::vector<LoggedPromote> log_;
  Strings known_checks_;
};

}  // namespace reble
