#include "base/own_library.h"

#include <dlfcn.h>

#include <format>

#include "base/error.h"

namespace reble {

fs::path file_beside_library(const std::string& name) {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&file_beside_library), &own);
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(own.dli_fname, ignored).parent_path();
  // The unit tests have this code in a program of their own.
  return fs::exists(folder / name, ignored) ? folder / name : folder.parent_path() / "lib" / name;
}

void* function_beside_library(const std::string& library, const char* name) {
  void* loaded = dlopen(file_beside_library(library).c_str(), RTLD_NOW);
  void* function = loaded == nullptr ? nullptr : dlsym(loaded, name);
  if (function != nullptr) return function;
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  throw Error(std::format("cannot load {}: {}", library, dlerror()), "install reble again");
}

}  // namespace reble
