#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <system_error>

#include "base/error.h"
#include "base/ids.h"

namespace reble {
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path, int number = errno) {
  throw Error(std::format("cannot {} {}: {}", action, path.string(),
                          std::generic_category().message(number)));
}

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }
  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return file.get() >= 0;
}

}  // namespace

std::string read_file(const fs::path& path, int64_t offset, int64_t length) {
  const Descriptor file(path, O_RDONLY);
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail("read", path);
  std::string bytes(std::clamp<int64_t>(status.st_size - offset, 0, length), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got = pread(file.get(), bytes.data() + done, bytes.size() - done,
                              offset + static_cast<int64_t>(done));
    if (got < 0 && errno != EINTR) fail("read", path);
    if (got == 0) bytes.resize(done);
    done += std::max<ssize_t>(got, 0);
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  make_folder(path.parent_path());
  const fs::path draft = path.parent_path() / std::format(".{}.tmp", random_hex(12));
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (file.get() < 0 || !write_all(file, bytes) || rename(draft.c_str(), path.c_str()) != 0) {
    const int number = errno;
    unlink(draft.c_str());
    fail("write", path, number);
  }
}

void make_folder(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) fail("create the folder", path, error.value());
}

void sync_to_disk(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  // EINVAL: some network file systems have nothing to flush for a folder.
  if (file.get() < 0 || (fsync(file.get()) != 0 && errno != EINVAL)) fail("flush", path);
}

}  // namespace reble
