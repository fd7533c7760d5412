#pragma once

#include "base/files.h"

namespace reble {

// A file that the build or the wheel puts beside libreble.
fs::path file_beside_library(const std::string& name);

}  // namespace reble
