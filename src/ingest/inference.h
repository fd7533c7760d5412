#pragma once

#include "ingest/source_file.h"

namespace reble {

// The columns of a new table: for each name, the narrowest type that holds every file's values.
// Marks the files' columns that it has proven to fit.
Fields infer_columns(DuckDbSession& session, std::vector<SourceFile>& files);

}  // namespace reble
