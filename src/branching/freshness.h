#pragma once

#include "branching/workspace.h"

// How old the input tables are on a base, and whether that is within what reble.yml allows.
namespace reble {

struct AgeLimit {
  std::string table;  // As it was written.
  std::string place;  // "reble.yml:12"
  std::optional<int64_t> warn_ms;
  std::optional<int64_t> error_ms;
  std::string column;  // Its greatest value tells the age, where rows may be read.
};

struct InputAge {
  enum class Status : uint8_t { Unlimited, Fresh, Unknown, Warning, Error };

  TableName table;
  const AgeLimit* limit = nullptr;
  std::optional<int64_t> newest_ms;  // Empty: it has no rows, or there is a problem.
  int64_t age_ms = 0;
  bool is_exact = true;  // Otherwise it is at least that old.
  bool is_by_column = false;
  Status status = Status::Unlimited;
  std::string complaint;  // Empty unless something is wrong or not known.
};

enum class AgeSource : uint8_t { Metadata, Rows };

// Of the tables that models read and none builds, and of all that have a limit. From rows, only of
// the latter. `only` narrows them to these tables.
std::vector<InputAge> input_ages(const Workspace& workspace, const BranchView& base,
                                 const std::vector<AgeLimit>& limits, AgeSource source,
                                 const std::optional<std::set<TableName>>& only = std::nullopt);

// The two largest units: "3d 4h", "26h 5m", "40s".
std::string duration_text(int64_t ms);

}  // namespace reble
