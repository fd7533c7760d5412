#include "library/reble.h"

namespace reble::library {

std::string call(const std::string& request, const Host& host) {
  return host(request, [](const std::string& text) { return text; });
}

}  // namespace reble::library
