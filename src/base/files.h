#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>

// Local files. Every failure is an Error that names the path.
namespace reble {

namespace fs = std::filesystem;

// Returns fewer than `length` bytes where the file ends first.
std::string read_file(const fs::path& path, int64_t offset = 0,
                      int64_t length = std::numeric_limits<int64_t>::max());
// Makes missing folders. Readers see the old content or the new, never a part.
void write_file(const fs::path& path, std::string_view bytes);
void make_folder(const fs::path& path);
// Makes a file, or a folder's list of names, survive a power cut.
void sync_to_disk(const fs::path& path);

}  // namespace reble
