#pragma once

#include "branching/revert.h"
#include "migrations/batch.h"

// Whether a promote can be taken back, and how its tables go back.
namespace reble {

inline constexpr const char* kGoForward =
    "go forward instead: restore the earlier SQL, then run it with --models and promote";

// One logged promote, and the warehouse as it is now.
class Reverter {
 public:
  Reverter(const Workspace& workspace, const RevertOptions& options);

  LoggedPromote& promote() { return state_.log().at(position_); }
  [[nodiscard]] const std::string& migrations() const { return journal_.migrations; }
  [[nodiscard]] const std::vector<JournalEntry>& entries() const { return journal_.entries; }
  // With the names from before the promote, while `entries` has those that the tables have now.
  [[nodiscard]] const std::vector<JournalEntry>& logged() const { return logged_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }
  State& state() { return state_; }
  [[nodiscard]] std::vector<TableName> tables() const { return journal_.tables(); }

  // A revert that was cut off before it changed anything starts afresh.
  bool has_moved_a_table();
  // The promotes since this one that still stand, oldest first.
  [[nodiscard]] std::vector<LoggedPromote> later_promotes() const;
  // How a later promote rests on this one; empty if it does not.
  std::string tie_to(const Journal& later);
  // Whether it only brought rows up to date, so that the next refresh makes up for its revert.
  bool is_refresh(const Journal& later);

  // Comes before any advice to revert later promotes, which would then be lost for nothing.
  void refuse_if_expired();
  void refuse_losses();
  void refuse_to_forget();
  // Why a table could not go back, once the entries in `undone` have; else empty.
  std::string why_not_after(const std::map<TableName, JournalEntry>& undone);
  Error refuse(const std::string& why, const std::string& hint);
  Error refuse_for(const LoggedPromote& later, const Journal& journal, const std::string& tie);

  Reversion restore_tables(Transaction& transaction);
  Batch inverse(const Migrator& migrator, const Records& records);

 private:
  void refuse_shared_journals();
  bool has_old_name(const JournalEntry& entry);
  bool is_back(const JournalEntry& entry);
  [[nodiscard]] const JournalEntry* own_entry(const std::string& table) const;
  // Of what the entry published, which a refresh may have replaced since.
  std::optional<Provenance> provenance_of_build(const JournalEntry& entry);
  // How a later promote's table rests on this promote; empty if it does not.
  std::string dependence_of(const JournalEntry& later);

  const Workspace& workspace_;
  Strings discards_;
  State state_;
  size_t position_;
  Journal journal_;
  std::vector<JournalEntry> logged_;
  CatalogView catalog_;
};

}  // namespace reble
