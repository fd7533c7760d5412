#pragma once

#include "build/ways.h"
#include "increments/input_rows.h"

namespace reble {

// The model's inputs, as that build read them and as they are. Or why the former cannot be had.
std::expected<std::vector<InputRows>, Reason> inputs_since(DuckDbSession& session,
                                                           const BuildJob& job,
                                                           const Provenance& build);

}  // namespace reble
