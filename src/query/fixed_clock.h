#pragma once

#include <array>
#include <set>

#include "query/tree.h"

namespace reble::syntax {

// These parse as columns when written without brackets.
inline constexpr auto kClockKeywords = std::to_array<std::string_view>(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"});

// The query with each reading of the clock replaced by this instant, which is ISO 8601 text.
// `columns` are those of its tables, in lower case: a column hides a keyword such as localtime.
Query with_fixed_clock(Query query, const std::string& instant, std::set<std::string> columns);

}  // namespace reble::syntax
