#pragma once

#include "engine/engine_session.h"

// Spark never sees the real catalog. It is given tables of its own, each a small metadata file.
namespace reble::spark {

// Has the state's snapshot as main and its schema as the current one.
TableMetadata stand_in_to_read(const TableState& state);

// Empty, with the target's ids and layout. What Spark commits to it stays in `scratch`, and only
// the data files go to `data_folder`.
TableMetadata stand_in_to_write(const WriteTarget& target, const std::string& scratch,
                                const std::string& data_folder);

}  // namespace reble::spark
