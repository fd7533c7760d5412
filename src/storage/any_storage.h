#pragma once

#include "base/clock.h"
#include "base/files.h"
#include "storage/engine_files.h"
#include "storage/local_storage.h"

namespace reble {

// Local files and object stores, each by its location's scheme.
class AnyStorage : public Storage {
 public:
  // Tables' metadata files from an object store are kept in `cache_folder`, unless it is empty.
  AnyStorage(Environment environment, fs::path cache_folder, bool is_second = false)
      : store_(std::move(environment)),
        cache_folder_(std::move(cache_folder)),
        engine_files_(store_, uploads_, is_second) {}

  ObjectStore& object_store() { return store_; }

  std::string read(const std::string& location) override;
  std::string read_range(const std::string& location, int64_t offset, int64_t length) override;
  void write(const std::string& location, std::string_view bytes) override;
  std::vector<ListedFile> list(const std::string& folder) override;
  bool remove(const std::string& location) override;
  bool keeps_removed(const std::string& location) override;
  void note_table_file(const std::string& table, const std::string& file) override {
    store_.note_table_file(table, file);
  }
  void remove_folder(const std::string& location) override;
  size_t parallel_reads(const std::string& location) override;
  std::string engine_path(const std::string& location) override;
  void prepare_folder(const std::string& location) override;
  void make_durable(const std::string& location) override;
  EngineFiles* engine_files() override { return &engine_files_; }
  void expect_engine_reads(std::span<const SizedFile> files) override;
  Properties java_access(const std::string& location, bool with_credentials) override;

 private:
  // Empty for a file that is not to be cached.
  [[nodiscard]] fs::path cache_file(const std::string& location) const;

  LocalStorage local_;
  ObjectStore store_;
  UploadQueue uploads_{store_};
  fs::path cache_folder_;
  EngineFiles engine_files_;
  Stopwatch age_;
  // Cleaning up cannot be interrupted, so it must not wait for a silent store once for each file.
  std::atomic<int64_t> no_removals_until_ms_ = 0;
};

}  // namespace reble
