#pragma once

#include "base/files.h"
#include "base/report.h"
#include "catalog/transaction.h"
#include "engine/engine.h"
#include "iceberg/layout_terms.h"
#include "ingest/csv_options.h"

namespace reble {

enum class LoadMode : uint8_t { Append, Replace, Upsert };

struct LoadRequest {
  TableName table;
  std::vector<std::pair<fs::path, std::string>> files;  // Each with its name for messages.
  LoadMode mode = LoadMode::Append;
  std::optional<LayoutTerms> partition_by;
  fs::path root;       // The table remembers a file within this folder by its path from there.
  std::string folder;  // For a new table. Empty: the usual one.
  bool allows_repeats = false;
  CsvOptions csv;
  Strings key;  // For an upsert. Empty: the identifier fields.
  std::string author;

  [[nodiscard]] bool minds_repeats() const { return mode == LoadMode::Append && !allows_repeats; }
};

struct SkippedFile {
  std::string name;
  std::string reason;
};

struct LoadResult {
  int64_t rows = 0;
  int64_t snapshot_id = 0;
  Fields created_columns;  // Empty when the table existed.
  std::vector<SkippedFile> skipped;
  std::string id;        // For revert. Empty if nothing was committed.
  int64_t replaced = 0;  // The rows that had the keys of an upsert.
};

// Writes the files to main in one commit, which also creates the table if there is none.
// An existing table keeps its schema, and takes no file whose rows it has. Any failure leaves the
// table as it was.
LoadResult load_files(const Warehouse& warehouse, Engine& engine, const LoadRequest& request,
                      Report& report);

}  // namespace reble
