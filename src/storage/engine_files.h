#pragma once

#include "storage/file_upload.h"
#include "storage/storage.h"

namespace reble {

// The files of object stores, as an engine opens them. So a running query outlives its credentials,
// sees no secret, and has the same retries and errors as our own reads. Thread-safe.
class EngineFiles {
 public:
  struct Status {
    int64_t size = 0;
    int64_t modified_ms = 0;
  };

  // One query can read from two storages, as a copy does. The second's paths are marked.
  EngineFiles(ObjectStore& store, UploadQueue& uploads, bool is_second)
      : store_(store), uploads_(uploads), is_second_(is_second) {}

  // The spelling under which the engine takes no character of the key for a wildcard.
  [[nodiscard]] std::string engine_path(const ObjectPath& path) const;
  [[nodiscard]] bool is_second() const { return is_second_; }
  static bool is_of_second(std::string_view engine_path);

  // Fetches the ends of files side by side, since the engine reads each footer several times.
  void fetch_footers(std::span<const SizedFile> files);

  // These take engine paths.
  Status status(const std::string& path);
  bool exists(const std::string& path);
  // The range must lie within the file.
  std::string read(const std::string& path, int64_t offset, int64_t length);
  std::unique_ptr<FileUpload> create(const std::string& path);
  void remove(const std::string& path);
  // The files that a pattern with *, **, ? or [ stands for, in order.
  Strings matching(const std::string& pattern);

 private:
  struct Footer {
    Status status;
    std::string bytes;
  };

  std::shared_ptr<const Footer> footer_of(const ObjectPath& path);

  ObjectStore& store_;
  UploadQueue& uploads_;
  bool is_second_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Footer>> footers_;
  int64_t footer_bytes_ = 0;
};

}  // namespace reble
