#pragma once

#include <cmath>
#include <limits>

#include "engine/duckdb_session.h"

namespace reble {

namespace syntax {
class RemoteQueries;
}

enum class When : uint8_t { Before, Now };

// A column, with its type as `typeof` spells it.
struct TypedName {
  std::string name;
  std::string type;
};
using TypedNames = std::vector<TypedName>;

// Whether values of the two types compare without a cast that could make unequal ones equal.
bool compare_exactly(const std::string& first, const std::string& second);

// Whether a cast leaves each value as it is, or fails.
bool casts_exactly(const std::string& from, const std::string& to);
bool is_time_type(const std::string& type);
// Whether the engine passes over files and row groups by its values.
bool has_useful_order(const std::string& type);

// A change, as a table with the columns c0, c1, … and `w`: how many more times the row is there.
struct SignedRows {
  std::string table;  // Empty: nothing has changed.
  bool has_losses = false;

  [[nodiscard]] bool empty() const { return table.empty(); }
};

// What one column of a kept table holds, as text.
struct ValueRange {
  std::string type;
  std::string low;
  std::string high;
  std::string day_before;  // For times: a date that is before `low` in any zone.
  Strings values;          // All of them, where they are few.

  [[nodiscard]] Filter filter_on(const std::string& column) const;
};

// Thrown once an increment would cost more than it was allowed.
struct OverBudget : std::exception {};

// Where derived SQL runs, and what that has cost. The unit is the time to scan one value.
class Workbench {
 public:
  enum class Mode : uint8_t {
    Estimate,  // Nothing runs, and every change is taken to have rows.
    Bind,      // Likewise, but each statement is bound.
    Run,
  };

  Workbench(DuckDbSession& given_session, Mode given_mode,
            double budget = std::numeric_limits<double>::infinity())
      : session(given_session), mode(given_mode), budget_(budget) {}

  static std::string new_name();
  void spend(double cost);
  [[nodiscard]] double spent() const { return spent_; }
  [[nodiscard]] bool has_budget() const { return std::isfinite(budget_); }

  // Works the rows out once, and returns their name. The first `width` columns become c0, c1, ….
  std::string keep(const std::string& select, size_t width);
  bool has_rows(const std::string& from);
  // `select` gives these columns and a weight. Equal rows that come and go cancel out.
  SignedRows keep_change(const std::string& select, const TypedNames& columns, bool may_lose);
  // The rows of a table after a change of them.
  std::string keep_changed(const std::string& rows, const std::string& change,
                           const TypedNames& columns);
  // Null where that would not help to pass over rows, as with a NULL among them.
  const ValueRange* range_of(const std::string& table, size_t column);

  DuckDbSession& session;
  const Mode mode;
  syntax::RemoteQueries* remote = nullptr;  // Set where another engine reads the inputs.

 private:
  std::optional<ValueRange> find_range(const std::string& table, size_t column);

  double budget_;
  double spent_ = 0;
  std::map<std::pair<std::string, size_t>, std::optional<ValueRange>> ranges_;
};

// For a GROUP BY of c0, c1, … that keeps apart what a table would: 0.0 and -0.0, say.
std::string exact_grouping(const TypedNames& columns);
// The names and types of a query's columns, as a reader of it sees them. Empty unless it binds.
std::optional<TypedNames> columns_of(DuckDbSession& session, const std::string& select);
// The same of a table with these columns.
std::optional<TypedNames> columns_of(DuckDbSession& session, const Fields& table);

}  // namespace reble
