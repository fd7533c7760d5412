#pragma once

#include "increments/factors.h"
#include "increments/steadiness.h"

namespace reble::syntax {

// The rows that may have changed: those that have any of these keys, or all.
struct Touched {
  std::vector<Keys> keys;
  std::optional<QueryFinding> all;  // The construct that has no key.
  bool is_coarse = false;           // The keys lack a column that would tell more.

  [[nodiscard]] bool empty() const { return keys.empty() && !all; }
};

// Queries that together give a change: each has some values, and then a weight.
struct Terms {
  std::vector<Ref<Query>> queries;
  bool has_losses = false;
  std::optional<QueryFinding> all;  // Set if one of them reads every row.
};

// How each part's change follows from the changes of those that it reads.
class PartChanges {
 public:
  // With `trusts_ties`, a tie that matters fails with kTieMessage.
  PartChanges(Versions& versions, bool trusts_ties, bool is_thrifty)
      : versions_(versions), trusts_ties_(trusts_ties), is_thrifty_(is_thrifty) {}

  // The part's change by the keys of its columns, if that is the only way or costs least.
  const std::optional<Touched>& keys_if_better(size_t part);
  // For a part that has no such keys, or is steady.
  const SignedRows& rows_of(size_t part);

  bool is_steady(size_t part) { return is_trusted(steadiness(part).all); }
  bool has_steady_rows(size_t part);
  // For a SELECT with steady rows, in which each row has its own effect.
  Terms terms_of(const Select& select, const Exprs& clauses);
  // The present rows that have the keys.
  Query rows_with(size_t part, std::span<const Keys> keys);

  std::vector<QueryFinding> rules;    // Those that were applied.
  std::optional<QueryFinding> whole;  // The first construct that had to be computed whole.

 private:
  // The rows of a SELECT that a factor may affect, by keys of these values.
  struct Reach {
    Exprs values;
    Touched touched;
  };

  const SteadinessOfPart& steadiness(size_t part);
  [[nodiscard]] bool is_trusted(Steadiness steadiness) const;
  void note(const QueryFinding& construct, const std::string& rule);

  Touched keys_of(size_t part);
  std::optional<Touched> find_keys(size_t part);
  bool passes_on_keys(const Select& select, const Exprs& clauses);
  Touched keys_of_union(size_t part);
  const Touched& touched_grain(size_t part);
  Touched touched_values(const Select& select, const Exprs& values, const Exprs& clauses,
                         const std::optional<QueryFinding>& unsteady);
  Touched follow_keys(const Select& select, const Exprs& values, const Exprs& clauses,
                      const std::optional<QueryFinding>& unsteady);
  Reach reach_of(const Factor& factor, const std::optional<QueryFinding>& unsteady);
  std::optional<QueryFinding> unsteady_rows(size_t part);

  SignedRows find_rows(size_t part);
  Terms terms_of_union(size_t part);
  Terms terms_of_combiner(size_t part);
  void add_table_terms(const Select& select, const Factor& factor, Versions::Choice choice,
                       Terms& terms);
  void add_date_terms(const Select& select, const Factor& factor, const Versions::Choice& choice,
                      Terms& terms);
  // The query on the rows within reach, once as `choose` has it now and once as it was.
  void add_difference(const Query& query, const Reach& reach,
                      const std::function<Versions::Choice(When)>& choose, Terms& terms);

  Versions& versions_;
  bool trusts_ties_;
  bool is_thrifty_;
  std::map<size_t, SteadinessOfPart> steadiness_;
  std::map<size_t, std::optional<Touched>> keys_;
  std::map<size_t, Touched> grains_;
  std::map<size_t, SignedRows> rows_;
};

}  // namespace reble::syntax
