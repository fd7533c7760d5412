#pragma once

#include "query/tree.h"

namespace reble::syntax {

// Tells what each name in a FROM clause stands for, while a tree is made.
class TableScope {
 public:
  CteId new_cte() { return CteId{ctes_++}; }
  // Makes a CTE visible, until leave() is given a size from before.
  void enter(std::string_view name, CteId cte) { visible_.emplace_back(lower(name), cte); }
  [[nodiscard]] size_t size() const { return visible_.size(); }
  void leave(size_t size) { visible_.resize(size); }

  // Makes `into` a CteRef, a FileScan or a new Scan.
  void resolve(NamedSource named, Source& into);
  // For query_table('t'), or the same with a list of names. None for any other call.
  std::vector<Ref<Source>> resolve_quoted(const Expr& call);

 private:
  std::vector<std::pair<std::string, CteId>> visible_;
  uint32_t ctes_ = 0;
  uint32_t scans_ = 0;
};

}  // namespace reble::syntax
