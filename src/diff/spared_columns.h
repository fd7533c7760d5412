#pragma once

#include <set>

#include "engine/duckdb_session.h"

namespace reble {

// Binds a scan with two more columns, and returns SQL for its rows as c0, c1, …, with `place`:
// the number of each, counted through the files in their order from `first_place` on.
std::string placed_rows(DuckDbSession& session, const Scan& scan, int64_t first_place = 0);

// Columns that are proved equal on both sides, and that the table "delta" therefore lacks. It has
// each row's `place` instead, by which they are read for the few rows that are shown. Of the key's
// columns it lacks only the old side.
class SparedColumns {
 public:
  SparedColumns(DuckDbSession& session, const Fields& before, Scan after,
                const std::set<std::string>& names, const Strings& key);

  // By the name that it would have in "delta", such as a3 or b3.
  [[nodiscard]] bool has(const std::string& alias) const { return sources_.contains(alias); }

  // Makes a table of the rows of "delta" that meet the condition, with those of these columns that
  // it lacks, and returns its name. `delta_row` is their rowid there. Very long values are cut,
  // which `has_cut_value` says.
  std::string fill(const std::string& condition, const Strings& aliases);

  // Some rows of a few stretches of the table, which are spread evenly over the differing rows.
  struct Glimpse {
    std::vector<std::vector<Json>> differing;  // By stretch.
    std::vector<Json> others;  // None unless those stretches are spread over the whole table too.
  };

  // Each row has the `values`, which are SQL over those spared columns. Empty where the rows that
  // meet the condition lie in so few stretches that all can be read.
  std::optional<Glimpse> glimpse(const std::string& condition, const Strings& aliases,
                                 const Strings& values);

 private:
  struct Stretch {
    int64_t first = 0;
    int64_t last = 0;
    int64_t rows = 0;
  };

  std::vector<Stretch> stretches_of(const std::string& condition);
  std::string rows_in(const std::vector<Stretch>& stretches, const Strings& aliases);

  DuckDbSession& session_;
  Scan scan_;
  std::vector<int64_t> first_places_;      // Of each file, and then the number of rows.
  std::map<std::string, size_t> sources_;  // By alias: the column's position in the scan.
  std::map<std::pair<size_t, size_t>, std::string> selects_;  // By the files that they read.
  int tables_ = 0;
};

}  // namespace reble
