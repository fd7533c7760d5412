#pragma once

#include "build/ways.h"

// Fitting a model's table to the columns that its query gives.
namespace reble {

// Throws Error for columns that the table could not take. Has no effects.
void check_output(const BuildSite& site, const BranchView& view, const Model& model,
                  const Fields& columns);
// The same, and readies the table for files with these columns.
PreparedTable prepare_output(const BuildJob& job, const Fields& columns);

// For the files that the session has just written. If the key repeats, it deletes them and throws.
void check_written_key(EngineSession& session, Storage& storage, const TableWrite& write,
                       const Strings& key);

// It points into the prepared table.
WriteTarget target_in(const PreparedTable& prepared);

}  // namespace reble
