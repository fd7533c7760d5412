#pragma once

#include "branching/branch_diff.h"

namespace reble {

// A limit on what a promote may change in the models' tables.
struct Expectation {
  enum class Kind : uint8_t {
    NoChanges,
    NoSchemaChanges,
    NoRemovedRows,
    Tables,
    Columns,
    MaxRows,
    MaxPercent,
    // These are about the number of rows alone.
    MinRows,
    MaxLoss,
    MaxGrowth,
  };

  Kind kind = Kind::NoChanges;
  std::string text;  // As it was given.
  Strings names;
  double limit = 0;
  bool is_share = false;  // A loss or growth is in per cent of the earlier rows.
  Strings models;         // Selectors. Empty: it is for all of them.

  [[nodiscard]] bool only_counts_rows() const { return kind >= Kind::MinRows; }
  [[nodiscard]] bool applies_to(const Project& project, const TableName& table) const;

  // Throws Error with Exit::Usage.
  static Expectation parse(const std::string& text);
};

// Throws Error with Exit::Usage for one that is for a model which the project lacks.
void refuse_unknown_models(const Project& project, const std::vector<Expectation>& expectations);

// How the table's diff, which was taken with these options, goes beyond it; empty if it does not.
std::string find_breach(const Workspace& workspace, const BranchView& view,
                        const Expectation& expectation, const TableDiff& diff,
                        const BranchDiffOptions& options);

// Whether any row or column differs that is not ignored, by more than last digits.
bool has_changes(const TableDiff& diff);

}  // namespace reble
