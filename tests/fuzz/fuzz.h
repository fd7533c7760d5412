#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace reble::fuzz {

// Bad input may be refused with an Error. Any other exception, or a crash, is a finding.
template <typename Parse>
void allowing_refusal(Parse parse) {
  try {
    parse();
  } catch (const Error&) {
    return;
  }
}

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace reble::fuzz
