#pragma once

#include <map>

#include "engine/duckdb/tokens.h"
#include "query/tree.h"

// What the JSON leaves out, taken from the text. None of it changes a value. It shows in DuckDB's
// plan, or in the name of a column that has no alias.
namespace reble::syntax {

// "AS [NOT] MATERIALIZED", by the CTE's name in lower case.
std::map<std::string, bool> materialised_ctes(const std::vector<duck::Token>& tokens);

// Notes a VARCHAR's length, the defaults that a DECIMAL took, and whether it was "date(x)".
void note_written_form(Cast& cast, Place place, const std::vector<duck::Token>& tokens);

}  // namespace reble::syntax
