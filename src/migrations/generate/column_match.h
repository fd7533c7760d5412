#pragma once

#include "migrations/generate/autogenerate.h"

namespace reble {

// Which of a table's fields, at every depth, each of a contract's is. Points into the contract.
struct ColumnMatch {
  struct Entry {
    int id = 0;  // The table's field; for an added one, its parent.
    const Field* wanted = nullptr;
    std::string name;  // The contract's, with dots.
  };

  std::vector<Entry> kept;
  std::vector<Entry> added;
  std::vector<int> unlisted;
  std::vector<int> dropped;  // The unlisted ones, under a strict contract.
  std::set<int> renamed;
  // Hints go by their old name. Those that name a column here and do not fit come with the reason.
  std::set<std::string> used_hints;
  std::map<std::string, std::string> misfit_hints;
};

ColumnMatch match_columns(const Schema& schema, const Contract& contract,
                          const std::vector<RenameHint>& hints);

}  // namespace reble
