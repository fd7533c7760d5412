#pragma once

#include <string>
#include <string_view>

namespace reble {

// Throws Error with Exit::BadModel, naming the origin, for more SQL than is safe to parse.
void check_query_size(std::string_view sql, const std::string& origin);

// "origin:line: message", followed by that line with a caret under the byte at `offset`.
std::string locate(std::string_view origin, std::string_view sql, size_t offset,
                   std::string_view message);

}  // namespace reble
