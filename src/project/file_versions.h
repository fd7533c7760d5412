#pragma once

#include <mutex>

#include "engine/engine.h"
#include "storage/storage.h"

namespace reble {

// Tells apart the contents of the files that queries read directly. Each pattern is looked at once,
// before anything is built from it, so a file that changes meanwhile is found changed next time.
// Thread-safe.
class FileVersions {
 public:
  // A hash of the names and contents of what matches. Empty if nothing does, or it cannot be read.
  std::string of(const std::string& pattern, Engine& engine, Storage& storage);

 private:
  std::mutex mutex_;
  Properties known_;
};

}  // namespace reble
