#pragma once

#include <expected>

#include "branching/unaffected.h"
#include "diff/row_patch.h"

namespace reble {

struct Increment {
  FilePatch files;
  std::string method;  // What was processed, for people.
};

// Writes the files that bring an earlier build up to date, from what its inputs have gained and
// lost. Returns the reason where that cannot be done. Throws Error for a key that repeats.
// It binds the inputs anew in the session.
std::expected<Increment, std::string> write_increment(DuckDbSession& session,
                                                      const BranchView& view, const Model& model,
                                                      const TableState& parent,
                                                      const WriteTarget& target);

}  // namespace reble
