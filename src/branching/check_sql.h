#pragma once

#include "project/model.h"

namespace reble {

// The queries for a model's header checks. `columns` are those of its table.

// One row, with a number for each check that is 0 exactly if it passes. It reads the table once.
std::string screening_sql(const Model& model, const Fields& columns, std::span<const Check> checks);
std::string bad_rows_sql(const Model& model, const Fields& columns, const Check& check);

}  // namespace reble
