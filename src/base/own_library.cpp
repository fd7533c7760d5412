#include "base/own_library.h"

#include <dlfcn.h>

namespace reble {

fs::path file_beside_library(const std::string& name) {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&file_beside_library), &own);
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(own.dli_fname, ignored).parent_path();
  // The unit tests have this code in a program of their own.
  return fs::exists(folder / name, ignored) ? folder / name : folder.parent_path() / "lib" / name;
}

}  // namespace reble
