#pragma once

#include "increments/changes.h"
#include "increments/increment.h"

// Turns the change of a query's rows into rows of its table to take out and to add.
namespace reble::syntax {

class TableEdits {
 public:
  TableEdits(Versions& versions, const StoredTable& table);

  // Throws RowsMissing.
  RowEdits apply(const SignedRows& change);
  // The query's rows take the place of those that have these keys, or of all.
  RowEdits replace(const std::string& select, std::optional<std::vector<Keys>> keys);

 private:
  [[nodiscard]] std::string conformed(const std::string& from, const std::string& weight) const;
  // `width` is how many of their columns will be read.
  std::string stored_rows(const std::optional<std::vector<Keys>>& keys, size_t width);
  [[nodiscard]] std::optional<size_t> telling_column(const std::string& rows) const;
  std::optional<std::string> places_by_one_column(const std::string& lost);
  std::string compared_with_stored(const std::string& wanted, int stored_weight,
                                   const std::optional<std::vector<Keys>>& keys);
  [[nodiscard]] RowEdits edits_of(const std::string& losses, const std::string& gains) const;

  Versions& versions_;
  const StoredTable& table_;
  TypedNames columns_;
  std::string all_;
};

}  // namespace reble::syntax
