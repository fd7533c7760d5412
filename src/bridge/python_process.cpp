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
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void PythonProcess::fail() {
  const int code = stop();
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

std::string PythonProcess::receive_line() {
  bool relayed = false;
  std::string buffer(1 << 16, '\0');
  while (!received_.contains('\n')) {
    // A signal sent to this process alone must stop the revision too.
    if (interrupt_requested() && !std::exchange(relayed, true)) kill(process_, SIGINT);
    pollfd waiting{.fd = socket_, .events = POLLIN};
    if (poll(&waiting, 1, 100) <= 0) continue;
    const ssize_t got = read(socket_, buffer.data(), buffer.size());
    if (got == 0 || (got < 0 && errno != EINTR)) fail();
    received_.append(buffer, 0, std::max<ssize_t>(got, 0));
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

std::string PythonProcess::exchange(const std::string& request, const Answer& answer) {
  const std::scoped_lock lock(mutex_);
  if (process_ < 0) start();
  send_line(request);
  while (true) {
    std::string line = receive_line();
    if (!parse_json(line).contains("call")) return line;
    send_line(answer(line));
  }
}

}  // namespace reble
