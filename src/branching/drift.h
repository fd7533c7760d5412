#pragma once

#include "build/situation.h"

// How a branch stands to its base.
namespace reble {

// Whether the branch's rehearsed revisions change a column that the model may read.
bool reads_migrated_column(const Model& model, const BranchView& view);

// Whether the branch has the base's own rows of the table, and has read nothing for it.
bool has_only_described(const BranchView& view, const TableName& table);

// Whether the branch answers for the model: it took it on, or has built one of its parents. A
// reader that a colleague promoted meanwhile is only the latter.
bool is_owed(const Model& model, const BranchView& view);

// The fingerprint of the SQL that the base now holds; empty when that is not known.
std::string base_fingerprint(const BranchView& view, const TableName& table);

// A table whose base has moved on since the branch anchored it.
struct Drift {
  TableName table;
  bool written = false;  // The branch writes it; otherwise it only reads it.
  bool moved = false;
  SnapshotId expected;
  SnapshotId current;
  std::string file;  // Set where it is a file of the table's model that has changed.

  [[nodiscard]] const char* kind() const {
    if (!file.empty()) return "file";
    return written ? "base" : "pin";
  }
  [[nodiscard]] std::string name() const { return file.empty() ? table.text() : file; }
};

// One entry for each table that the branch writes or reads, whether it has moved or not, and one
// for each file that has changed, since a file cannot be pinned.
std::vector<Drift> check_drift(const BuildSite& site, const BranchView& view);

}  // namespace reble
