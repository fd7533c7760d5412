#pragma once

#include <filesystem>

#include "engine/duckdb_session.h"

namespace reble {

// Writes the session's table "delta", as diff_rows leaves it. The first column says whether a row
// was added or removed, or is a changed one before or after.
void export_delta(DuckDbSession& session, const Fields& before, const Fields& after,
                  const Strings& key, const std::filesystem::path& file);

}  // namespace reble
