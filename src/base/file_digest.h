#pragma once

#include "base/files.h"

namespace reble {

// In hex. Tables store it, so it must stay as docs/internals/formats.md has it.
std::string file_digest(const fs::path& file);

}  // namespace reble
