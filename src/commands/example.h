#pragma once

#include "iceberg/metadata.h"

namespace reble {

// The models and data of `init --example`, by path. The data is made up, and always the same.
Properties example_files();

}  // namespace reble
