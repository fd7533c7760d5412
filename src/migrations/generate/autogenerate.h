#pragma once

#include "migrations/draft.h"
#include "migrations/generate/contract.h"

namespace reble {

struct Edit {
  Statement forward;
  std::optional<Action> backward;  // For a Python revision; a SQL one derives its own.
  std::string blocked;             // Why it cannot run as it stands, if it cannot.
};

struct RenameHint {
  std::string from;  // With dots for a struct's field. It may start with the table's name.
  std::string to;
};

// "old:new". Throws Error with Exit::Usage.
std::vector<RenameHint> parse_rename_hints(const Strings& hints);

// The statements that make the draft's tables meet the contracts, each tried on the draft.
// Throws Error with Exit::Usage for a hint that fits no table, or a type too new for one.
std::vector<Edit> autogenerate(Draft& draft, const std::vector<Contract>& contracts,
                               const std::vector<RenameHint>& hints);

}  // namespace reble
