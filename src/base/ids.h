#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reble {

std::string sha256_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

std::string random_bytes(size_t count);
std::string random_hex(size_t digits);
std::string random_uuid();
int64_t random_positive_id();
// Sixteen bytes in the usual 8-4-4-4-12 form.
std::string format_uuid(std::string_view bytes);

}  // namespace reble
