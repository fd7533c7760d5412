#pragma once

#include "iceberg/table.h"

namespace reble {

// Pending revisions as a branch sees their effect. It lives in the branch's record, so the tables
// themselves hold no trace of it.
struct Rehearsal {
  struct Revision {
    std::string version;
    std::string description;
    std::string checksum;

    bool operator==(const Revision&) const = default;
  };

  struct Table {
    std::string base;    // The definition_token of what it was worked out on.
    std::string schema;  // As JSON. Empty: the table is gone.
    Strings changes;     // For people.

    bool operator==(const Table&) const = default;
  };

  std::vector<Revision> revisions;
  std::map<TableName, Table> tables;

  [[nodiscard]] Strings versions() const;
  // The same rows, under the schema that the revisions leave.
  [[nodiscard]] TableState applied_to(const TableName& name, const TableState& state) const;

  bool operator==(const Rehearsal&) const = default;
};

// Equal for two states of a table if a migration gives both the same ids. Empty for no table.
std::string definition_token(const TablePtr& table);

}  // namespace reble
