#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <map>
#include <mutex>

#include "base/files.h"
#include "base/text.h"
#include "bridge/python_host.h"

namespace reble {

struct PythonCommand {
  std::string interpreter;
  fs::path packages;  // Put first on its path, if not empty.
  // Otherwise what it prints goes to standard error, where it cannot spoil JSON or MCP.
  bool shares_output = false;
  std::string module = "iceberg_ops._worker";  // Its main() serves the requests.
  std::string extra = "sqlite";                // What to install where there is no such module.
  // Otherwise the module must itself notice that its parent has gone.
  bool dies_with_thread = true;
  // It works on several requests at once, and makes no calls. Each line then starts with the
  // request's number and a space.
  bool is_concurrent = false;
};

// Python as a child process, started at the first request.
class PythonProcess : public PythonHost {
 public:
  explicit PythonProcess(PythonCommand command) : command_(std::move(command)) {}
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  ~PythonProcess() override;

 protected:
  std::string exchange(const std::string& request, const Answer& answer) override;

 private:
  void start();
  std::string exchange_among_others(std::unique_lock<std::mutex>& lock, const std::string& request);
  void send_line(std::string line);
  std::string receive_line();
  void receive_some();
  std::optional<std::string> take_line();
  int stop();
  [[noreturn]] void fail();
  [[noreturn]] void throw_last_exit() const;

  PythonCommand command_;
  std::mutex mutex_;
  pid_t process_ = -1;
  int socket_ = -1;
  std::string received_;
  int last_exit_ = 0;
  // For a concurrent module.
  int64_t requests_ = 0;
  std::map<std::string, std::optional<std::string>> awaited_;  // The replies, by their numbers.
  bool has_listener_ = false;
  std::condition_variable listened_;
};

}  // namespace reble
