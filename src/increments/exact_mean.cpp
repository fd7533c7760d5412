#include "increments/exact_mean.h"

#include <format>

#include "engine/duckdb/database.h"

namespace reble {
namespace {

// DuckDB divides as long double, which SQL lacks. The sum comes as its digits.
struct MeanOfDigits : duck::RowFunction {
  void apply(std::span<const duckdb_vector> arguments, size_t rows, duckdb_vector result) override {
    auto* sums = static_cast<duckdb_string_t*>(duckdb_vector_get_data(arguments[0]));
    const auto* counts = static_cast<int64_t*>(duckdb_vector_get_data(arguments[1]));
    auto* means = static_cast<double*>(duckdb_vector_get_data(result));
    for (size_t row = 0; row < rows; ++row)
      means[row] =
          mean({duckdb_string_t_data(&sums[row]), duckdb_string_t_length(sums[row])}, counts[row]);
  }

  static double mean(std::string_view digits, int64_t count) {
    Int128 sum = 0;
    Int128 scale = 1;
    bool is_fraction = false;
    for (const char digit : trim(digits, "-")) {
      if (digit == '.') {
        is_fraction = true;
        continue;
      }
      sum = (sum * 10) + (digit - '0');
      if (is_fraction) scale *= 10;
    }
    const long double size = static_cast<long double>(sum) /
                             (static_cast<long double>(count) * static_cast<double>(scale));
    return static_cast<double>(digits.starts_with('-') ? -size : size);
  }
};

}  // namespace

void define_exact_mean(DuckDbSession& session) {
  session.rows(std::format(
      "CREATE TEMP MACRO IF NOT EXISTS {}(total, n) AS CASE WHEN n > 0 THEN {} END", kExactMean,
      session.connection().call_sql(
          std::make_shared<MeanOfDigits>(), duck::FunctionTable::Result::Double,
          "coalesce(CAST(total AS VARCHAR), '0'), coalesce(CAST(n AS BIGINT), 1)")));
}

}  // namespace reble
