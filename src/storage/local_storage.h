#pragma once

#include "storage/storage.h"

namespace reble {

// Plain paths and `file:` locations.
class LocalStorage : public Storage {
 public:
  std::string read(const std::string& location) override;
  std::string read_range(const std::string& location, int64_t offset, int64_t length) override;
  void write(const std::string& location, std::string_view bytes) override;
  std::vector<ListedFile> list(const std::string& folder) override;
  bool remove(const std::string& location) override;
  void remove_folder(const std::string& location) override;
  std::string engine_path(const std::string& location) override;
  void prepare_folder(const std::string& location) override;
  void make_durable(const std::string& location) override;
};

// Throws Error for a location in any other kind of store.
std::string local_path(const std::string& location);

}  // namespace reble
