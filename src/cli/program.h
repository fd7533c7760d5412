#pragma once

#include <string>
#include <vector>

namespace reble {

// Runs one command line, without the program's name, and returns the exit code.
int run_program(const std::vector<std::string>& words);
// The same for iceberg-ops.
int run_ops_program(const std::vector<std::string>& words);

}  // namespace reble
