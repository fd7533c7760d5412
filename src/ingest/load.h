#pragma once

#include "base/files.h"
#include "base/report.h"
#include "catalog/transaction.h"
#include "engine/engine.h"
#include "iceberg/layout_terms.h"

namespace reble {

struct LoadRequest {
  TableName table;
  std::vector<std::pair<fs::path, std::string>> files;  // Each with its name for messages.
  WriteMode mode = WriteMode::Append;
  std::optional<LayoutTerms> partition_by;
  fs::path receipts;  // The folder for LoadReceipt. Empty: none is kept.
};

struct LoadResult {
  int64_t rows = 0;
  int64_t snapshot_id = 0;
  Fields created_columns;  // Empty when the table existed.
};

// Writes the files to main in one commit, which also creates the table if there is none.
// An existing table keeps its schema. Any failure leaves the table as it was.
LoadResult load_files(const Warehouse& warehouse, Engine& engine, const LoadRequest& request,
                      Report& report);

}  // namespace reble
