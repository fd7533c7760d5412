#pragma once

#include <optional>

#include "iceberg/metadata.h"

// Partitioning and sorting as users write them: "region, day(ts), bucket(16, id)", "total desc".
namespace reble {

struct LayoutTerm {
  std::string column;  // With dots for a struct's field.
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

using LayoutTerms = std::vector<LayoutTerm>;

// "none" gives no terms. Throws Error, saying what is expected.
LayoutTerms parse_layout_terms(std::string_view text, bool for_sorting);
// One spelling for all that mean the same.
std::string canonical_text(const LayoutTerms& terms);

// As users write it: "bucket(16, id)", "total desc nulls first".
std::string to_text(const LayoutTerm& term);
// A spec's fields that are not void, or an order's, by the names that the schema gives their
// columns.
LayoutTerms terms_of(const PartitionSpec& spec, const Schema& schema);
LayoutTerms terms_of(const SortOrder& order, const Schema& schema);

// The spec for these terms, reusing the table's partition field ids and names where it has them.
// Both throw Error, naming the column, for a term that does not fit the schema.
PartitionSpec spec_for(const LayoutTerms& terms, const Schema& schema, const TableMetadata& table);
SortOrder sort_order_for(const LayoutTerms& terms, const Schema& schema);

}  // namespace reble
