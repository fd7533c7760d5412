#pragma once

#include "commands/command.h"

namespace reble {

// In milliseconds: "26h", "1.5 days", "1d 2h", "PT90M", "0". Empty for any other text.
std::optional<int64_t> parse_duration(std::string_view given);

// Both are empty for an argument that was not given, and throw Error with Exit::Usage for a bad
// one.

std::optional<int64_t> duration_ms(const Arguments& arguments, const std::string& name);
// "128MB", "1.5 GiB", or a number of bytes. A kilobyte is 1,024 bytes, as in Iceberg.
std::optional<int64_t> size_bytes(const Arguments& arguments, const std::string& name);

}  // namespace reble
