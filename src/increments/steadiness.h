#pragma once

#include "increments/parts.h"

// Whether computing a part again gives the very rows that it gave. Only then can its old rows be
// worked out and taken away. Otherwise they are found by a key.
namespace reble::syntax {

enum class Steadiness : uint8_t { Steady, UnlessTied, Unsteady };

struct SteadinessOfPart {
  Steadiness rows = Steadiness::Steady;  // Of its FROM and WHERE, and of its subqueries.
  Steadiness all = Steadiness::Steady;
  QueryFinding cause;  // Of the worst.
};

// Of its own body, apart from the parts that it reads.
SteadinessOfPart judge_steadiness(Parts& parts, size_t part);

// DuckDB's parser makes list_sort(list(x)) of list(x ORDER BY x). This puts the order back.
Query with_list_orders(Query query);

// Whether it is a call whose value depends on an order that it does not state.
bool follows_stored_order(const Expr& node);

// Wherever a tie decides a value, the query then fails with this message.
inline constexpr const char* kTieMessage = "reble: rows are tied";
Query with_tie_guards(Query query);

}  // namespace reble::syntax
