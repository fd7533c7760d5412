#pragma once

#include <unistd.h>

#include <format>

#include "base/files.h"
#include "engine/engine.h"

namespace reble::fuzz {

inline fs::path scratch_folder() {
  return fs::temp_directory_path() / std::format("reble-fuzz-{}", getpid());
}

// One for all inputs, since DuckDB is slow to open.
inline Engine& engine() {
  static Engine shared({.temp_directory = scratch_folder(), .settings = {{"threads", "1"}}});
  return shared;
}

}  // namespace reble::fuzz
