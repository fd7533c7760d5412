#pragma once

#include "engine/sql_flavour.h"

// SQL for telling how near two floats are.
namespace reble {

// Each is a condition that is never NULL, and is false for NULL, NaN and the infinities.
std::string within_tolerance_sql(const SqlFlavour& flavour, const std::string& first,
                                 const std::string& second, double tolerance);
// As the order of a sum can make them differ. `kind` is Float or Double.
std::string same_but_last_digits_sql(const SqlFlavour& flavour, const std::string& first,
                                     const std::string& second, Kind kind);

// How many ways there are of cutting the floats into narrow ranges. Two that differ only in their
// last digits nearly always share a range, and where one way parts them the other does not.
inline constexpr int kFloatGrids = 2;
// A number that names the value's range.
std::string float_range_sql(const SqlFlavour& flavour, const std::string& value, Kind kind,
                            int grid);

}  // namespace reble
