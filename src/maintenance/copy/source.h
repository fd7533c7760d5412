#pragma once

#include "engine/duckdb_session.h"
#include "maintenance/copy/columns.h"
#include "query/query_facts.h"

namespace reble {

// Whole files, or a stretch of one file's rows.
struct CopyBatch {
  std::vector<size_t> tasks;
  std::optional<std::pair<int64_t, int64_t>> positions;  // The first and the last.
};

// The rows to copy: one snapshot of the source, filtered, with the destination's columns.
class CopySource {
 public:
  // Throws Error for a bad filter or a column that cannot be placed. Reads no rows.
  CopySource(const CopyEnds& ends, const CopyRequest& request, const TableState& state,
             const TablePtr& destination);

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] const ColumnPlan& columns() const { return columns_; }
  [[nodiscard]] const QueryFacts& filter_facts() const { return facts_; }
  // True for a row that is selected, and never NULL.
  [[nodiscard]] std::string condition() const;

  // Counts the rows, and throws Error, with an example, for a value that its column would not hold
  // exactly and for a repeated upsert key.
  [[nodiscard]] int64_t check_rows() const;
  // The same for a snapshot, whenever it is asked.
  [[nodiscard]] std::vector<CopyBatch> batches() const;
  // Makes `name` stand for all the rows, or for one batch's.
  void bind(DuckDbSession& session, const std::string& name,
            const CopyBatch* batch = nullptr) const;

 private:
  const CopyEnds& ends_;
  const CopyRequest& request_;
  QueryFacts facts_;
  ColumnPlan columns_;
  Scan scan_;
};

// Quoted, and as the destination spells them. Throws Error for one that the source does not fill.
Strings upsert_key_columns(const ColumnPlan& columns, const CopyRequest& request);

}  // namespace reble
