#pragma once

#include "publish/state_table.h"

// The last failed refresh of a base, as the state table keeps it. Everyone who can read the catalog
// can read this, so its texts must hold no secret and no value of a row.
namespace reble {

struct RefreshFailure {
  struct Entry {
    TableName table;
    std::string reason;

    bool operator==(const Entry&) const = default;
  };

  int64_t at_ms = 0;
  int64_t since_ms = 0;  // The first of the failures in a row.
  int64_t attempts = 1;
  std::string author;
  std::string reason;  // Of the refresh as a whole. Empty where its models are to blame.
  std::vector<Entry> models;
  int64_t more_models = 0;  // Those beyond the limit.
};

// Empty if there is none, or it cannot be read: it only informs, so it must stop no command.
std::optional<RefreshFailure> refresh_failure(const StateTable& state, const std::string& base);

// Cuts it down to the limits. One with neither a reason nor a model is erased.
void set_refresh_failure(StateTable& state, const std::string& base, RefreshFailure failure);

// Takes these tables out of it.
void note_published(StateTable& state, const std::string& base, std::span<const TableName> tables);

}  // namespace reble
