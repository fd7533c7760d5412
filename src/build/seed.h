#pragma once

#include "build/site.h"

namespace reble {

// Reads the whole seed, and has no effects. Throws Error with Exit::BadModel for all that would
// stop its build.
Fields seed_columns(const BuildSite& site, const Model& seed);

}  // namespace reble
