#pragma once

#include "iceberg/table.h"
#include "project/late_sql.h"

namespace reble {

// The queries of a check that has its own measure of failure, in the project's dialect.
struct MeasuredCheck {
  std::string rows;
  std::string verdict;  // One row: the failures, whether they warn, and whether they block.
};

// The largest ages that a table's newest row may have.
struct AgeRule {
  std::optional<int64_t> warn_ms;
  std::optional<int64_t> error_ms;
};

// A rule that rows must meet before they are published.
struct Check {
  enum class Kind : uint8_t { NotNull, Unique, References, Expression, Query, Measured, Age };

  Kind kind = Kind::Query;
  std::string name;   // "not_null(id)"
  std::string place;  // "models/orders.sql:2"
  bool is_warning = false;
  Strings columns;
  Strings other_table;
  Strings other_columns;
  // The expression or the query. For Age that gives the newest row's time, if there is any, and for
  // Measured it is only what tells an edit.
  std::string sql;

  // These are for the last two kinds.
  std::string model;
  std::vector<TableName> reads;
  std::function<MeasuredCheck(const AskWarehouse&)> render;
  AgeRule age;
};

}  // namespace reble
