#include "storage/local_storage.h"

#include <sys/stat.h>

#include <format>

#include "base/error.h"
#include "base/files.h"
#include "storage/clock_check.h"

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
                "use local files, S3, GCS or Azure");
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
  check_clock_by(engine_path(location));
  make_durable(location);
}

std::vector<ListedFile> LocalStorage::list(const std::string& folder) {
  std::vector<ListedFile> files;
  try {
    if (!fs::exists(engine_path(folder))) return files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(engine_path(folder))) {
      // One that vanishes meanwhile is simply not listed, and a link may be the way to anything.
      struct stat status{};
      if (lstat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
        files.push_back({entry.path(), status.st_size,
                         (status.st_mtim.tv_sec * 1000) + (status.st_mtim.tv_nsec / 1'000'000)});
    }
  } catch (const fs::filesystem_error& error) {
    throw Error(std::format("cannot list {}: {}", folder, error.code().message()));
  }
  return files;
}

bool LocalStorage::remove(const std::string& location) {
  std::error_code failure;
  fs::remove(engine_path(location), failure);
  return !failure;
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
