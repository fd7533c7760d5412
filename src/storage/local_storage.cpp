#include "storage/local_storage.h"

#include <format>

#include "base/error.h"
#include "base/files.h"

namespace reble {

namespace {

void make_durable_folder(const fs::path& folder) {
  if (std::error_code ignored; fs::is_directory(folder, ignored) || folder == folder.parent_path())
    return;
  make_durable_folder(folder.parent_path());
  make_folder(folder);
  sync_to_disk(folder.parent_path());
}

}  // namespace

std::string local_path(const std::string& location) {
  // Iceberg locations are not percent-decoded: a folder may really be named `k=a%2Fb`.
  if (location.starts_with("file://localhost/")) return location.substr(16);
  if (location.starts_with("file://")) return location.substr(7);
  if (location.starts_with("file:")) return location.substr(5);
  if (!location.starts_with('/') && location.contains("://")) {
    throw Error(Exit::Usage,
                std::format("cannot open {}: this kind of storage is not supported", location),
                "use local files, S3 or GCS");
  }
  return location;
}

std::string LocalStorage::read(const std::string& location) {
  return read_file(engine_path(location));
}

std::string LocalStorage::read_range(const std::string& location, int64_t offset, int64_t length) {
  return read_file(engine_path(location), offset, length);
}

void LocalStorage::write(const std::string& location, std::string_view bytes) {
  make_durable_folder(fs::absolute(engine_path(location)).parent_path());
  write_file(engine_path(location), bytes);
  make_durable(location);
}

void LocalStorage::remove(const std::string& location) {
  std::error_code ignored;
  fs::remove(engine_path(location), ignored);
}

void LocalStorage::remove_folder(const std::string& location) {
  std::error_code ignored;
  fs::remove_all(engine_path(location), ignored);
}

std::string LocalStorage::engine_path(const std::string& location) { return local_path(location); }

void LocalStorage::prepare_folder(const std::string& location) {
  make_durable_folder(fs::absolute(engine_path(location)));
}

void LocalStorage::make_durable(const std::string& location) {
  const fs::path path = fs::absolute(engine_path(location));
  sync_to_disk(path);
  sync_to_disk(path.parent_path());
  // The engine makes a folder for each partition.
  if (path.parent_path().filename().string().contains('='))
    sync_to_disk(path.parent_path().parent_path());
}

}  // namespace reble
