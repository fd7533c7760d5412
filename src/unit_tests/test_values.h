#pragma once

#include "iceberg/schema.h"
#include "unit_tests/unit_test.h"

// From what a test writes to values of a column's type, exactly or not at all.
namespace reble {

// One JSON form for each value of the type, as a query's rows have it, so that equal values are
// equal JSON. Empty if the value does not fit.
std::optional<Json> normal_value(const Type& type, const Json& value);
// A value that the engine gave, with each variant as a test has it: as JSON in a string.
Json with_variants_as_text(const Type& type, Json value);

// SQL for a normal value. A NULL of Kind::Unknown has no type, and so goes with any other.
std::string value_sql(const Type& type, const Json& normal);

// The type that these values would have as literals in SQL, where quoted dates and times count as
// such. Kind::Unknown if all are NULL.
Type type_of_values(const std::vector<WrittenValue>& values);

}  // namespace reble
