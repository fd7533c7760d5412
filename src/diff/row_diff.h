#pragma once

#include "diff/spared_columns.h"
#include "diff/table_diff.h"
#include "engine/duckdb_session.h"

namespace reble {

// Whether the table "delta" needs very long values in full. Only DuckDB shortens them.
enum class KeptValues : uint8_t { Whole, Shortened };

// Compares the session's tables "before" and "after" by `diff.key`, and fills in the counts and
// samples. Values are compared themselves, never their hashes. It leaves the table "delta", and
// returns the condition that its rows meet unless they differ only in last digits.
std::string diff_rows(EngineSession& session, const Fields& before, const Fields& after,
                      const DiffOptions& options, bool key_is_known_to_repeat, TableDiff& diff,
                      KeptValues kept = KeptValues::Whole, SparedColumns* spared = nullptr);

}  // namespace reble
