#pragma once

#include <functional>

#include "base/json.h"
#include "base/text.h"

namespace reble {

// What every rendering of a diff reads from its JSON.

struct Totals {
  int64_t tables = 0;
  int64_t changed_tables = 0;
  int64_t added = 0;
  int64_t removed = 0;
  int64_t changed = 0;
  int64_t checks = 0;
  int64_t failed_checks = 0;
  int64_t warnings = 0;

  explicit Totals(const Json& data);
  [[nodiscard]] std::string of_checks() const;
};

bool is_changed_table(const Json& table);

// What a table's counts leave out or should not hold, each as a sentence without its full stop.
// `quote` is applied to each piece of users' text.
Strings remarks_on(const Json& table, bool with_values,
                   const std::function<std::string(const std::string&)>& quote);

// Each exposure that the change reaches, as "Sales (dashboard, owner: Finance)".
Strings exposures_in(const Json& data);

struct SchemaChange {
  std::string verb;  // added, removed, retyped, renamed or moved.
  std::string subject;
};

std::vector<SchemaChange> schema_changes(const Json& table);

// A table's samples under one heading, which has the columns of both sides.
struct Samples {
  struct Cell {
    const Json* value = nullptr;  // Null where this side has no such column.
    const Json* was = nullptr;    // Set only if it changed.
  };

  struct Row {
    char mark = '~';  // Or + or -.
    std::vector<Cell> cells;
  };

  Strings columns;
  std::vector<Row> rows;
  int64_t differing = 0;  // Shown or not.

  // Points into `table`.
  Samples(const Json& table, size_t limit);
  // Keeps the key and the changed columns before any others. Returns how many it dropped.
  size_t keep_columns(const Json& table, size_t count);
};

}  // namespace reble
