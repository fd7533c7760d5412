#pragma once

#include <vector>

#include "base/threads.h"
#include "storage/storage.h"

namespace reble {

// Holds writes back and then makes them all at once, since each mostly waits: for the disk to
// flush, or for a server. Until then they cannot be read. For one thread at a time.
class BatchedWrites : public Storage {
 public:
  explicit BatchedWrites(Storage& inner) : inner_(inner) {}

  void write(const std::string& location, std::string_view bytes) override {
    held_.emplace_back(location, bytes);
  }
  void flush() {
    parallel_for(
        held_.size(), [&](size_t i) { inner_.write(held_[i].first, held_[i].second); },
        held_.size());
    held_.clear();
  }

  std::string read(const std::string& location) override { return inner_.read(location); }
  std::string read_range(const std::string& location, int64_t offset, int64_t length) override {
    return inner_.read_range(location, offset, length);
  }
  std::vector<ListedFile> list(const std::string& folder) override { return inner_.list(folder); }
  bool remove(const std::string& location) override { return inner_.remove(location); }
  bool keeps_removed(const std::string& location) override {
    return inner_.keeps_removed(location);
  }
  void note_table_file(const std::string& table, const std::string& file) override {
    inner_.note_table_file(table, file);
  }
  void remove_folder(const std::string& location) override { inner_.remove_folder(location); }
  std::string engine_path(const std::string& location) override {
    return inner_.engine_path(location);
  }
  void prepare_folder(const std::string& location) override { inner_.prepare_folder(location); }
  void make_durable(const std::string& location) override { inner_.make_durable(location); }
  size_t parallel_reads(const std::string& location) override {
    return inner_.parallel_reads(location);
  }
  EngineFiles* engine_files() override { return inner_.engine_files(); }
  void expect_engine_reads(std::span<const SizedFile> files) override {
    inner_.expect_engine_reads(files);
  }
  Properties java_access(const std::string& location, bool with_credentials) override {
    return inner_.java_access(location, with_credentials);
  }

 private:
  Storage& inner_;
  std::vector<std::pair<std::string, std::string>> held_;
};

}  // namespace reble
