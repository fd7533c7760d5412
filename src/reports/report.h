#pragma once

#include "base/json.h"

namespace reble {

// Both take the data of a diff, with "checks" and "graph" beside its "tables". `rows` is the most
// samples of each kind to show for a table.

// A pull-request comment. What does not fit GitHub's limit is left out, and it says so.
std::string markdown_report(const std::string& title, const Json& data, size_t rows);
// One page that runs no script and loads nothing.
std::string html_report(const std::string& title, const Json& data, size_t rows);

}  // namespace reble
