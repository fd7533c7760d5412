#pragma once

#include "increments/parts.h"

// What the names in one SELECT of a part stand for. Where that cannot be told, they stay as they
// are, and no rule relies on them.
namespace reble::syntax {

// One column of one reading of a part.
struct Slot {
  Use use = 0;
  size_t position = 0;
  auto operator<=>(const Slot&) const = default;
};

// An expression with each column of the FROM clause spelt in one way, so that equal ones compare
// so.
struct Resolved {
  Ref<Expr> value;
  bool has_own = false;      // It reads a column of that clause.
  bool has_foreign = false;  // Or a name that is surely none.
  bool has_doubt = false;

  [[nodiscard]] bool is_within() const { return has_own && !has_foreign && !has_doubt; }
  [[nodiscard]] bool is_outside() const { return !has_own && !has_doubt; }
};

Resolved resolved_in(const Source& from, const Expr& value);
// If it is a bare column.
std::optional<Slot> slot_in(const Source& from, const Expr& value);
const std::string& type_at(const Parts& parts, Slot slot);

// Null unless it is a join whose tables keep their names.
const Join* open_join(const Source& source);
// Whether each row of that side has its own effect on the join, whatever the side's other rows are.
bool is_linear(const Join& join, bool is_left);
// What its condition, or its USING, says to be equal: on the left, and on the right.
std::vector<std::pair<Ref<Expr>, Ref<Expr>>> equalities_of(const Join& join);
// The same for a correlated subquery: within it, and in the FROM clause around it.
std::vector<std::pair<Ref<Expr>, Ref<Expr>>> correlations_of(const Select& inner,
                                                             const Source& outer);

// Whether it is a function of one row of the FROM clause.
bool is_plain_value(const Expr& value);
// With the select list's expressions in place of their aliases.
Expr without_aliases(const Select& select, Expr value);

}  // namespace reble::syntax
