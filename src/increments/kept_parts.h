#pragma once

#include "increments/changes.h"
#include "increments/totals.h"
#include "publish/provenance.h"

// Parts whose rows are kept from one build to the next, so that what lies above them can be
// computed whole without reading the inputs.
namespace reble::syntax {

// Each increment writes them all again.
inline constexpr int64_t kMostKeptRows = 1'000'000;

struct KeptPart {
  size_t original = 0;
  size_t kept = 0;
  size_t result = 0;  // Gives the original's rows from the kept ones.
  std::optional<Totals> totals;
  std::string id;
  QueryFinding what;
};

// The outermost groupings, or else what lies below a final LIMIT. Without `is_lavish`, that too
// must be a grouping.
std::vector<KeptPart> parts_to_keep(Versions& versions, bool is_lavish);

struct KeptUpdate {
  std::string rows;    // The table with its present rows: the earlier one if nothing has changed.
  std::string groups;  // For totals, a table of the groups that have changed, if that is known.
};

KeptUpdate brought_up_to_date(Versions& versions, PartChanges& changes, const KeptPart& part,
                              const std::string& before);
std::string computed_anew(Versions& versions, const KeptPart& part);

// Empty if its file is gone or damaged.
std::optional<std::string> load_kept(Workbench& bench, const KeptRows& record, size_t width);
// Empty if they cannot be written, as an infinite date cannot.
std::optional<KeptRows> store_kept(DuckDbSession& session, const std::string& rows,
                                   const TableMetadata& table, std::string id);

}  // namespace reble::syntax
