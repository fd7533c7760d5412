// Loaded with LD_PRELOAD, it gives one process a bad disk or a wrong clock.
//
//   FAULT_UNDER       Only paths that start with this are affected.
//   FAULT             "full", "once" or "kill" at write number FAULT_AT; or "readonly".
//   FAULT_LOG         A file that gets one line for each write.
//   FAULT_CLOCK       Seconds added to the time of day.
//   FAULT_CLOCK_FILE  A file with further such seconds, in 8 bytes that may change at any time.
//   FAULT_DISK_CLOCK  Seconds added to the modification time of each written file.
//
// A write is a call that creates, fills, flushes, renames or removes a file or folder.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <string>
#include <string_view>

// Unlike <fcntl.h>, it has the flags without declaring the functions.
#include <linux/fcntl.h>

namespace {

const char* setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

long number(const char* name) { return std::strtol(setting(name), nullptr, 10); }

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

bool is_affected(const std::string& path) {
  return *setting("FAULT_UNDER") != '\0' && path.starts_with(setting("FAULT_UNDER"));
}

void note(const std::string& line) {
  const long log = syscall(SYS_openat, AT_FDCWD, setting("FAULT_LOG"),
                           O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (log < 0) return;
  syscall(SYS_write, log, line.data(), line.size());
  close(static_cast<int>(log));
}

// Sets errno if so.
bool fails(const std::string& call, const std::string& relative) {
  static std::atomic<long> writes;
  std::error_code ignored;
  const std::string path = std::filesystem::absolute(relative, ignored);
  if (!is_affected(path)) return false;
  const std::string_view fault = setting("FAULT");
  const long past = ++writes - number("FAULT_AT");
  note(call + " " + path + "\n");
  if (fault == "kill" && past >= 0) kill(getpid(), SIGKILL);
  errno = fault == "readonly" ? EROFS : ENOSPC;
  return fault == "readonly" ||
         (call != "remove" && ((fault == "full" && past >= 0) || (fault == "once" && past == 0)));
}

bool is_absent(const char* path) { return access(path, F_OK) != 0; }

int open_file(const char* path, int flags, mode_t mode) {
  const bool creates = (flags & O_CREAT) != 0 && is_absent(path);
  const bool is_barred =
      (flags & O_ACCMODE) != O_RDONLY && std::string_view(setting("FAULT")) == "readonly";
  if ((creates || is_barred) && fails("open", path)) return -1;
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

template <typename... Arguments>
ssize_t fill(long call, int descriptor, Arguments... arguments) {
  const std::string path = path_of(descriptor);
  if (path.starts_with('/') && fails("write", path)) return -1;
  const ssize_t written = syscall(call, descriptor, arguments...);
  if (const long shift = number("FAULT_DISK_CLOCK"); shift != 0 && is_affected(path)) {
    const timespec times[2]{{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(nullptr) + shift}};
    futimens(descriptor, times);
  }
  return written;
}

int flush(int descriptor) { return fails("flush", path_of(descriptor)) ? -1 : 0; }

const std::atomic<long>* map_clock_file() {
  const long file = syscall(SYS_openat, AT_FDCWD, setting("FAULT_CLOCK_FILE"), O_RDONLY);
  if (file < 0) return nullptr;
  void* bytes = mmap(nullptr, sizeof(long), PROT_READ, MAP_SHARED, static_cast<int>(file), 0);
  close(static_cast<int>(file));
  return bytes == MAP_FAILED ? nullptr : static_cast<const std::atomic<long>*>(bytes);
}

template <typename Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int open(const char* path, int flags, mode_t mode) { return open_file(path, flags, mode); }
int open64(const char* path, int flags, mode_t mode) { return open_file(path, flags, mode); }
int fsync(int descriptor) { return flush(descriptor); }
int fdatasync(int descriptor) { return flush(descriptor); }

ssize_t write(int descriptor, const void* bytes, size_t size) {
  return fill(SYS_write, descriptor, bytes, size);
}

ssize_t writev(int descriptor, const iovec* parts, int count) {
  return fill(SYS_writev, descriptor, parts, count);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return fill(SYS_pwrite64, descriptor, bytes, size, offset);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off_t offset) {
  return fill(SYS_pwrite64, descriptor, bytes, size, offset);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return is_absent(path) && fails("mkdir", path) ? -1 : real(mkdir, "mkdir")(path, mode);
}

int rename(const char* from, const char* to) noexcept {
  return fails("rename", to) ? -1 : real(rename, "rename")(from, to);
}

int unlink(const char* path) noexcept {
  return !is_absent(path) && fails("remove", path) ? -1 : real(unlink, "unlink")(path);
}

int remove(const char* path) noexcept {
  return !is_absent(path) && fails("remove", path) ? -1
                                                   : real<int(const char*)>(remove, "remove")(path);
}

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  static auto* const read_clock = real(clock_gettime, "clock_gettime");
  static const long shift = number("FAULT_CLOCK");
  static const auto* const moving = map_clock_file();
  const int status = read_clock(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += shift + (moving == nullptr ? 0 : moving->load());
  return status;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
