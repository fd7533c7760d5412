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
    MaxPercent
  };

  Kind kind = Kind::NoChanges;
  std::string text;  // As it was given.
  Strings names;
  double limit = 0;

  // Throws Error with Exit::Usage.
  static Expectation parse(const std::string& text);
};

// How the table's diff goes beyond it; empty if it does not.
std::string find_breach(const Workspace& workspace, const BranchView& view,
                        const Expectation& expectation, const TableDiff& diff,
                        const Leniency& leniency);

// Whether any row or column differs that is not ignored.
bool has_changes(const TableDiff& diff, const Leniency& leniency);

}  // namespace reble
