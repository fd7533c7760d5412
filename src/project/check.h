#pragma once

#include "base/text.h"

namespace reble {

// A rule that rows must meet before they are published.
struct Check {
  enum class Kind : uint8_t { NotNull, Unique, References, Expression, Query };

  Kind kind = Kind::Query;
  std::string name;   // "not_null(id)"
  std::string place;  // "models/orders.sql:2"
  bool is_warning = false;
  Strings columns;
  Strings other_table;
  Strings other_columns;
  std::string sql;  // The expression or the query.
};

}  // namespace reble
