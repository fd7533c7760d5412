#pragma once

#include "base/files.h"

// The one way from a file of SQL to its text.
namespace reble {

// Reads no more of a file than sql_text needs to refuse it for its size.
std::string read_sql_bytes(const fs::path& path);

// Throws Error with Exit::BadModel, naming the file, for what is no text or is too large to parse.
std::string sql_text(std::string_view bytes, const std::string& file);

}  // namespace reble
