#pragma once

#include "increments/names.h"

namespace reble::syntax {

// Which columns the joins and conditions of one SELECT hold equal.
class Links {
 public:
  Links(const Parts& parts, const Select& select);

  // Those that have this one's value in every row, and itself.
  [[nodiscard]] std::set<Slot> equal_to(Slot slot) const;
  // Where only rows with certain values in this one are wanted, these may be narrowed likewise.
  [[nodiscard]] std::set<Slot> narrowed_with(Slot slot) const;

 private:
  void read_joins(const Source& source, const Source& from);
  void read_subquery(const Query& inner, const Source& from);
  void add(std::multimap<Slot, Slot>& links, std::optional<Slot> from, std::optional<Slot> to);

  const Parts& parts_;
  std::set<Use> linear_;
  std::multimap<Slot, Slot> mutual_;
  std::multimap<Slot, Slot> onward_;  // To the other side of an outer join, or into a subquery.
};

}  // namespace reble::syntax
