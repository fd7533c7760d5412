#pragma once

#include "migrations/step.h"

namespace reble {

// A namespace's history and what lies beside it, as they were at one moment.
struct Records {
  TablePtr history_table;
  HistoryRows rows;
  Ledger ledger;

  static Records load(const Migrator& migrator, History& history);
  [[nodiscard]] bool is_applied(const std::string& version) const {
    return rows.contains(version) && rows.at(version).status == kApplied;
  }
  [[nodiscard]] Strings applied_versions() const;
  [[nodiscard]] bool has_row_of(const OpenAttempt& attempt) const;
};

// The words that --allow takes.
using Allowed = std::set<std::string>;
const Strings& allowable();

// The files beside the records.
class Standing {
 public:
  Standing(const Migrator& migrator, const RevisionFiles& files, Records records);

  [[nodiscard]] const std::vector<Revision>& revisions() const { return files_.revisions; }
  [[nodiscard]] const Strings& skipped_files() const { return files_.skipped; }
  [[nodiscard]] const Records& records() const { return records_; }
  [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }
  // An attempt that has changed a table, or may have, and was cut off.
  [[nodiscard]] const std::optional<OpenAttempt>& unfinished() const { return unfinished_; }
  // Null if it has no file.
  [[nodiscard]] const Revision* find(const std::string& version) const;
  [[nodiscard]] Step step(const Revision& revision, bool upgrade) const;

  // Both throw Error with Exit::Usage for a target that is no version.
  [[nodiscard]] std::vector<Step> pending(const std::string& target) const;
  // Newest first. Without a target, `count` of them.
  [[nodiscard]] std::vector<Step> to_undo(const std::string& target, int64_t count) const;

 private:
  void find_problems();
  [[nodiscard]] std::string known_version(const std::string& target, bool in_history_too) const;

  const RevisionFiles& files_;
  Records records_;
  std::optional<OpenAttempt> unfinished_;
  std::vector<Problem> problems_;
};

// What the commands that change nothing look at.
struct Survey {
  explicit Survey(const Migrator& migrator)
      : files(read_revisions(migrator)),
        history(migrator.warehouse, migrator.engine, migrator.settings.meta_space),
        standing(migrator, files, Records::load(migrator, history)) {}

  RevisionFiles files;
  History history;
  Standing standing;
};

}  // namespace reble
