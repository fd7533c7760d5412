#pragma once

#include <optional>

#include "diff/schema_diff.h"
#include "engine/engine.h"
#include "iceberg/table.h"
#include "storage/storage.h"

namespace reble {

// What does not count as a difference.
struct Leniency {
  // For float columns: the absolute difference up to 1, and the relative one beyond.
  double tolerance = 0;
  Strings ignored_columns;  // As column, or table.column.

  [[nodiscard]] bool ignores(const TableName& table, std::string_view column) const;
};

struct DiffOptions {
  Strings key;  // Empty: whole rows are compared.
  bool schema_only = false;
  std::optional<int64_t> sample_limit;  // For each of added, removed and changed. None: all rows.
  // Smaller tables are simply joined, which also finds a key that repeats among unchanged rows.
  int64_t in_step_from_rows = 1'000'000;
  Leniency leniency;
  std::filesystem::path export_file;  // Gets every differing row, as CSV or Parquet by its ending.
  EngineKind engine = EngineKind::DuckDb;  // Only DuckDB can export.
};

// Every count is exact. A row has changed when a column that both sides have differs.
struct TableDiff {
  TableName table;
  EngineKind engine = EngineKind::DuckDb;
  Strings key;
  SchemaDiff schema;
  int64_t added = 0;
  int64_t removed = 0;
  int64_t changed = 0;
  int64_t rows_after = 0;
  Json columns_changed = Json::object();
  // Arrays of row objects. The last two hold the same rows, as they are and as they were.
  Json added_rows = Json::array();
  Json removed_rows = Json::array();
  Json changed_rows = Json::array();
  Json changed_rows_before = Json::array();
  Json changed_columns = Json::array();  // For each changed sample, the columns that differ.
  Strings warnings;
  Json distributions;  // Null unless asked for.

  [[nodiscard]] int64_t differing_rows() const { return added + removed + changed; }
  [[nodiscard]] int64_t rows_before() const { return rows_after - added + removed; }
};

// `before` may have no table, for one that is new. Throws Error with Exit::MissingKey when the
// key names no column of `after`.
TableDiff diff_table(Engine& engine, Storage& storage, const TableState& before,
                     const TableState& after, const DiffOptions& options);

Json to_json(const TableDiff& diff);

}  // namespace reble
