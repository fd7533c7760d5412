#pragma once

#include "project/model.h"

namespace reble {

// The columns that a snapshot adds to its query's, for a new table. Throws Error if the table that
// is there lacks one.
Fields snapshot_columns(EngineSession& session, const Model& model, const Fields& given,
                        const Fields& earlier);

}  // namespace reble
