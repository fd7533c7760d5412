#pragma once

#include <optional>

#include "engine/engine_session.h"

// How a table with memory takes a step where dbt's rules hold, and not those of its kind. All SQL
// here is DuckDB's. In it `__reble_new` has the query's rows, DBT_INTERNAL_SOURCE is one of those,
// and DBT_INTERNAL_DEST is a row of the table.
namespace reble {

struct SnapshotRule {
  enum class Deletes : uint8_t { Ignore, Invalidate, NewRecord };

  Strings keys;
  bool nulls_match = false;
  std::string now;
  std::string updated_at;
  std::string id;
  std::string id_of_deletion;
  std::string open_end = "NULL";
  bool by_time = false;
  Strings checked;  // Without `by_time`. None: all columns.
  Deletes deletes = Deletes::Ignore;
  // The table's names for scd_id, updated_at, valid_from, valid_to and is_deleted.
  Properties names;
};

struct StepRule {
  enum class Action : uint8_t {
    OfKind,
    Insert,
    Replace,  // The rows that `match` go, and all of the query's come.
    Merge,    // As SQL's MERGE does, on `match`.
    Snapshot,
  };
  enum class OnSchemaChange : uint8_t { Ignore, Fail, AppendNewColumns, SyncAllColumns };

  Action action = Action::Insert;
  OnSchemaChange on_schema_change = OnSchemaChange::Ignore;
  std::optional<UserQuery> first_query;  // In place of the model's, while the table has no past.
  bool keeps_rows = false;               // --full-refresh leaves it alone.
  std::string match;
  std::string update_if = "true";
  std::string insert_if = "true";
  Strings updated;  // None: all but `not_updated`.
  Strings not_updated;
  SnapshotRule snapshot;
};

}  // namespace reble
