#pragma once

#include "branching/checks.h"
#include "branching/expectation.h"
#include "branching/fault.h"

namespace reble {

struct PromoteOptions {
  std::string changeset;
  bool fast_forward_only = false;
  // The same command has just built the branch, so newer input is left to the next refresh.
  bool just_built = false;
  bool is_nightly = false;  // It is no change of anyone's, so no check counts as new.
  Strings discards;         // The models whose remembered rows may go.
  std::vector<Expectation> expectations;
  Leniency leniency;
  bool is_exact = false;
  bool judges_newer_input = false;  // The diffs are from the base's tables, however far behind.
};

struct Promotion {
  // The last two are those of an abort.
  enum class Status : uint8_t { Promoted, Resumed, UpToDate, Skipped, Restored, Kept };

  struct Entry {
    TableName table;
    Status status = Status::Promoted;
    SnapshotId snapshot_id;
    std::string reason;
  };

  std::vector<Entry> tables;
  std::vector<TableDiff> diffs;  // Taken afresh after a rebuild, and for an expectation.
  std::map<TableName, std::string> failed_diffs;
  Strings left_stale;
  Departures departures;
  std::map<TableName, int64_t> discarded;  // Remembered rows.
  CheckResults checks;
  Strings checks_seen;  // For State::note_checks. None where the new ones were not run.
  Strings expectations_met;
  std::string id;        // For revert. Empty if it is not in the log.
  Rehearsal migrations;  // Those that it applied.
  bool creates_tables = false;
  Faults faults;  // Of a refusal: the models whose rebuild failed, or went beyond an expectation.
};

// A failure that is known to have left the base as it was, and says so.
class Unpublished : public Error {
 public:
  explicit Unpublished(const Error& error)
      : Error(Error(error.code(), error.what(),
                    "nothing was published" + (error.hint().empty() ? "" : "; " + error.hint()))
                  .as(error.type())) {}
};

// Says why nothing may be published, and carries the checks and diffs that show it.
class Refusal : public Unpublished {
 public:
  Refusal(const Error& error, Promotion found)
      : Unpublished(error), evidence_(std::make_shared<Promotion>(std::move(found))) {}

  [[nodiscard]] const Promotion& evidence() const { return *evidence_; }

 private:
  std::shared_ptr<const Promotion> evidence_;
};

}  // namespace reble
