#pragma once

#include <optional>
#include <ranges>

#include "diff/table_diff.h"
#include "engine/sql_flavour.h"

namespace reble {

bool is_numeric_type(const Type& type);

// A column that both sides of a diff have, in SQL where the old columns are b0, b1, … and the new
// ones a0, a1, ….
struct SharedColumn {
  std::string name;
  std::string old_column;
  std::string new_column;
  std::string old_form;
  std::string new_form;
  bool is_key = false;
  bool is_number = false;
  bool may_be_long = false;
  bool has_tolerance = false;
  std::optional<Kind> last_digits;  // The kind of float, if those are set apart.

  // Conditions. A row of which `is_unequal` holds for any column goes into the table "delta".
  std::string is_unequal;
  std::string differs;           // By more than the last digits, where those are set apart.
  std::string differs_in_delta;  // The same, where the values themselves may have been shortened.
};

using SharedColumns = std::vector<SharedColumn>;

// Those that are not ignored, in the new order.
SharedColumns shared_columns(const SqlFlavour& flavour, const Fields& before, const Fields& after,
                             const TableDiff& diff, const DiffOptions& options);

// Stands in where SQL needs something to group by.
SharedColumn no_column();

template <typename Range, typename Text>
std::string listed(Range&& items, Text text, std::string_view separator = ", ") {
  return join(items | std::views::transform(text), separator);
}

// The condition that any of them differs in that way. It may be that of no columns.
std::string any_column(const SharedColumns& columns, std::string SharedColumn::* condition);

}  // namespace reble
