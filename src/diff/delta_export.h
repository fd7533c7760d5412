#pragma once

#include <filesystem>

#include "engine/duckdb_session.h"

namespace reble {

// Writes the rows of the session's table "delta" that pass the filter, as diff_rows leaves both.
// The first column says whether a row was added or removed, or is a changed one before or after.
void export_delta(DuckDbSession& session, const Fields& before, const Fields& after,
                  const Strings& key, const std::string& filter, const std::filesystem::path& file);

}  // namespace reble
