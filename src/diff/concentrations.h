#pragma once

#include "diff/spared_columns.h"

// The values and days that the differing rows of one kind share, and that few other rows have.
namespace reble {

struct RowsOfKind {
  std::string kind;       // added, removed or changed.
  std::string condition;  // On the table "delta".
  char side = 'a';        // Where "delta" has their values: a0, a1, … or b0, b1, ….
  int64_t count = 0;
  std::string table;  // All rows of that side, under the same names.
  int64_t table_rows = 0;
  SparedColumns* spared = nullptr;
};

// The best first. `columns` are positions among `fields`. Each count in them is exact.
Json find_concentrations(EngineSession& session, const RowsOfKind& rows, const Fields& fields,
                         const std::vector<size_t>& columns);

}  // namespace reble
