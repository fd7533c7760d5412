#include "diff/float_sql.h"

namespace reble {
namespace {

// Relative to the values: the 14th digit of a double, and two steps of a float.
double last_digits_of(Kind kind) { return kind == Kind::Float ? 2.5e-7 : 1e-13; }

std::string both_finite_and(const SqlFlavour& flavour, const std::string& first,
                            const std::string& second, const std::string& condition) {
  return std::format("coalesce({} AND {} AND {}, false)", fill(flavour.is_finite, first),
                     fill(flavour.is_finite, second),
                     reble::fill(condition, first + "::DOUBLE", second + "::DOUBLE"));
}

}  // namespace

std::string within_tolerance_sql(const SqlFlavour& flavour, const std::string& first,
                                 const std::string& second, double tolerance) {
  return both_finite_and(
      flavour, first, second,
      std::format("abs({{0}} - {{1}}) <= '{}'::DOUBLE * greatest(1, abs({{0}}), abs({{1}}))",
                  tolerance));
}

// Whole numbers, such as ids and epoch milliseconds, are added without rounding while they fit.
std::string same_but_last_digits_sql(const SqlFlavour& flavour, const std::string& first,
                                     const std::string& second, Kind kind) {
  return both_finite_and(
      flavour, first, second,
      std::format("abs({{0}} - {{1}}) <= '{}'::DOUBLE * greatest(abs({{0}}), abs({{1}})) AND NOT "
                  "({{0}} = floor({{0}}) AND {{1}} = floor({{1}}) AND abs({{0}}) <= {})",
                  last_digits_of(kind), int64_t{1} << (kind == Kind::Float ? 24 : 53)));
}

// The offsets keep round numbers off the borders, and 1e14 keeps the ranges' numbers positive.
std::string float_range_sql(const SqlFlavour& flavour, const std::string& value, Kind kind,
                            int grid) {
  constexpr double width_in_last_digits = 256;
  return std::format(
      "CASE WHEN {0} AND {1} <> 0 THEN sign({1}) * (floor(ln(abs({1})) / '{2}'::DOUBLE + "
      "'{3}'::DOUBLE) + '1e14'::DOUBLE) ELSE {1} END",
      fill(flavour.is_finite, value), value + "::DOUBLE",
      last_digits_of(kind) * width_in_last_digits, 0.25 + (0.5 * grid));
}

}  // namespace reble
