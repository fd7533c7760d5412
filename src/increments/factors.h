#pragma once

#include "increments/versions.h"

namespace reble::syntax {

// Something in one SELECT that may have changed. The SELECT's change is the sum of its factors',
// each taken with the earlier ones as they are and the later ones as they were.
struct Factor {
  enum class Kind : uint8_t {
    Table,     // Each of its rows has its own effect.
    Partner,   // It affects the rows whose outer values equal the inner values of a changed row.
    Date,      // A condition on current_date.
    Anything,  // It may affect any row.
  };

  Kind kind = Kind::Anything;
  std::set<Use> uses;
  QueryFinding construct;

  const Source* table = nullptr;
  Ref<Expr> condition;

  Select inner;
  Exprs inner_values;
  Exprs outer_values;
  bool keeps_inner_rows = false;  // As a full join does.
  bool minds_nulls = false;       // As NOT IN does.
};

// `clauses` are the expressions that are computed from its FROM and WHERE clauses.
std::vector<Factor> factors_of(Versions& versions, const Select& select, const Exprs& clauses);

}  // namespace reble::syntax
