#pragma once

#include "base/files.h"

namespace reble {

// A file that the build or the wheel puts beside libreble.
fs::path file_beside_library(const std::string& name);
// From such a library, which is loaded only now so that no other command starts slower for it.
void* function_beside_library(const std::string& library, const char* name);

}  // namespace reble
