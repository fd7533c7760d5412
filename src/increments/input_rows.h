#pragma once

#include "diff/marked_rows.h"
#include "iceberg/table_delta.h"
#include "increments/workbench.h"
#include "query/query_facts.h"

namespace reble {

// One input of a model, in the columns that the model reads: as it was, as it is, and the change.
class InputRows {
 public:
  // Both states have one schema. Reads their manifests. Without a spelling, it holds for any of
  // the reader's tables.
  InputRows(DuckDbSession& session, Strings given_spelling, const TableState& before,
            const TableState& now, const QueryFacts& reader);

  struct View {
    std::string name;
    double values = 0;  // How many a scan of it reads.
  };

  [[nodiscard]] const Fields& fields() const { return now_.schema().fields; }
  [[nodiscard]] double values() const;
  // The part of its rows that has changed, as far as the manifests tell.
  [[nodiscard]] double changed_share() const;
  [[nodiscard]] bool may_lose() const { return !delta_.lost.empty() || !marked_.empty(); }

  double cost_of_change();
  // Rows that the filter rules out may be missing.
  View view(const Workbench& bench, When when, const Filter& filter);
  // Rows that a file was written again with cancel out. With `is_thrifty`, it throws OverBudget as
  // soon as many of them differ.
  SignedRows change(Workbench& bench, const TypedNames& columns, bool is_thrifty);
  // Whether that change is empty. No answer unless rows were marked as deleted.
  std::optional<bool> cancels_out();

  Strings spelling;
  bool may_change = false;
  std::string known_change;  // A SELECT of its signed rows, if this run has them.

 private:
  // Rows that have been marked as deleted, or are so no longer, with their weight.
  using Marks = std::pair<MarkedRows, int>;

  [[nodiscard]] double values_in(int64_t rows) const;
  [[nodiscard]] double rewritten_values() const;
  const std::vector<Marks>& marks();
  std::string rewritten_rows(bool is_thrifty);
  std::string rows_of(const std::vector<Scan>& scans, int weight);

  DuckDbSession& session_;
  TableState whole_;  // With all its columns.
  TableState before_;
  TableState now_;
  Filter filter_;
  TableDelta delta_;
  std::vector<MarkedFiles> marked_;
  std::optional<std::vector<Marks>> marks_;
  std::map<std::tuple<When, Strings, int64_t>, View> views_;
  std::optional<SignedRows> change_;
};

}  // namespace reble
