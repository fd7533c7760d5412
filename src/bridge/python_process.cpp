#include "bridge/python_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <format>

#include "base/threads.h"

namespace reble {
namespace {

constexpr int kChannel = 3;
constexpr int kNoInterpreter = 127;
constexpr int kNoPackage = 126;

// The current folder comes off the path, since it could hide a package.
constexpr const char* kStart = R"(import importlib.util, sys
sys.path[:] = [path for path in [sys.argv.pop(), *sys.path] if path]
module = sys.argv.pop()
if importlib.util.find_spec(module.partition(".")[0]) is None: sys.exit(126)
if importlib.util.find_spec(module) is None: sys.exit(126)
importlib.import_module(module).main())";

// For a moment, so that the caller notices an interrupt.
bool wait_for_bytes(int socket) {
  pollfd waiting{.fd = socket, .events = POLLIN};
  return poll(&waiting, 1, 100) > 0;
}

}  // namespace

PythonProcess::~PythonProcess() { stop(); }

void PythonProcess::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot start Python: too many open files");
  const std::array<const char*, 6> words{
      command_.interpreter.c_str(), "-c",   kStart, command_.module.c_str(),
      command_.packages.c_str(),    nullptr};
  process_ = fork();
  if (process_ == 0) {
    // A revision must not run on after its lease has passed to someone else.
    if (command_.dies_with_thread) prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    if (!command_.shares_output) dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(ends[1], kChannel);
    fcntl(kChannel, F_SETFD, 0);
    execvp(words[0], const_cast<char* const*>(words.data()));
    _exit(kNoInterpreter);
  }
  close(ends[1]);
  socket_ = ends[0];
  if (process_ < 0) fail();
}

int PythonProcess::stop() {
  int status = 0;
  if (socket_ >= 0) close(socket_);
  while (process_ > 0 && waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  socket_ = process_ = -1;
  received_.clear();
  std::erase_if(awaited_, [](const auto& entry) { return !entry.second; });
  listened_.notify_all();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void PythonProcess::fail() {
  last_exit_ = stop();
  throw_last_exit();
}

void PythonProcess::throw_last_exit() const {
  const int code = last_exit_;
  throw_if_interrupted();
  if (code != kNoInterpreter && code != kNoPackage)
    throw Error(std::format("Python ended unexpectedly, with exit code {}", code));
  throw Error(
      std::format("this needs Python, and {} {}", command_.interpreter,
                  code == kNoInterpreter ? "cannot be started" : "does not have reble-cpp"),
      std::format("install reble-cpp with its {} extra, or name another Python in REBLE_PYTHON",
                  command_.extra));
}

void PythonProcess::send_line(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) fail();
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void PythonProcess::receive_some() {
  std::string buffer(1 << 16, '\0');
  const ssize_t got = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) fail();
  received_.append(buffer, 0, std::max<ssize_t>(got, 0));
}

std::optional<std::string> PythonProcess::take_line() {
  const size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

std::string PythonProcess::receive_line() {
  for (bool relayed = false;;) {
    if (auto line = take_line()) return std::move(*line);
    // A signal sent to this process alone must stop the revision too.
    if (interrupt_requested() && !std::exchange(relayed, true)) kill(process_, SIGINT);
    if (wait_for_bytes(socket_)) receive_some();
  }
}

// One of the waiting threads listens for all of them.
std::string PythonProcess::exchange_among_others(std::unique_lock<std::mutex>& lock,
                                                 const std::string& request) {
  const std::string number = std::to_string(++requests_);
  awaited_[number];
  send_line(std::format("{} {}", number, request));
  for (bool relayed = false; awaited_.contains(number);) {
    if (auto reply = std::move(awaited_.at(number))) {
      awaited_.erase(number);
      return std::move(*reply);
    }
    if (interrupt_requested() && !std::exchange(relayed, true)) kill(process_, SIGINT);
    if (has_listener_) {
      listened_.wait(lock);
      continue;
    }
    has_listener_ = true;
    const int socket = socket_;
    lock.unlock();
    const bool has_bytes = wait_for_bytes(socket);
    lock.lock();
    has_listener_ = false;
    listened_.notify_all();
    if (has_bytes && awaited_.contains(number)) receive_some();
    while (const auto line = take_line()) {
      const size_t space = line->find(' ');
      awaited_[line->substr(0, space)] = line->substr(space + 1);
    }
  }
  throw_last_exit();
}

std::string PythonProcess::exchange(const std::string& request, const Answer& answer) {
  std::unique_lock lock(mutex_);
  if (process_ < 0) start();
  if (command_.is_concurrent) return exchange_among_others(lock, request);
  send_line(request);
  while (true) {
    std::string line = receive_line();
    if (!parse_json(line).contains("call")) return line;
    send_line(answer(line));
  }
}

}  // namespace reble
