#pragma once

#include "build/ways.h"

namespace reble {

// Runs the whole query, and throws Error with Exit::Blocked unless the write leaves the table with
// its rows. Floats may differ in their last digits, as they do between two full builds.
void verify(const BuildJob& job, const TableWrite& write);

}  // namespace reble
