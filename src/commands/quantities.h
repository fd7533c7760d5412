#pragma once

#include "commands/command.h"

namespace reble {

// Both are empty for an argument that was not given, and throw Error with Exit::Usage for a bad
// one.

// "90s", "36h", "1.5 days", "0"
std::optional<int64_t> duration_ms(const Arguments& arguments, const std::string& name);
// "128MB", "1.5 GiB", or a number of bytes. A kilobyte is 1,024 bytes, as in Iceberg.
std::optional<int64_t> size_bytes(const Arguments& arguments, const std::string& name);

}  // namespace reble
