#include "base/process.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <format>
#include <fstream>

#include "base/files.h"
#include "base/text.h"

namespace reble {
namespace {

// Files in /proc report no size, so read_file will not do.
std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

// Process ids mean the same only within one boot and one container. Empty where that is unknown.
std::string process_space() {
  std::error_code error;
  const std::string container = fs::read_symlink("/proc/self/ns/pid", error);
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  return error || boot.empty() ? "" : boot + container;
}

struct ProcessStatus {
  bool is_zombie = false;
  std::string started;  // Tells it from a later process with the same id. Empty: unknown.
};

ProcessStatus status_of(pid_t process) {
  const std::string line = first_line(std::format("/proc/{}/stat", process));
  const Strings fields = split_list(line.substr(line.rfind(')') + 1), " ");
  return fields.size() > 19 ? ProcessStatus{fields[0] == "Z", fields[19]} : ProcessStatus();
}

}  // namespace

std::string process_token() {
  return std::format("{}/{}/{}", process_space(), getpid(), status_of(getpid()).started);
}

bool has_ended(const std::string& token) {
  const Strings parts = split(token, '/');
  if (parts.size() != 3 || parts[0].empty() || parts[0] != process_space()) return false;
  const pid_t process = parse_number<pid_t>(parts[1]).value_or(0);
  if (process <= 0) return false;
  if (kill(process, 0) != 0 && errno == ESRCH) return true;
  const ProcessStatus status = status_of(process);
  return status.is_zombie || (!status.started.empty() && status.started != parts[2]);
}

std::string describe_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return std::format("process {} on {}", getpid(), host.data());
}

}  // namespace reble
