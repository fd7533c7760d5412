#pragma once

#include <sys/types.h>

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
  void send_line(std::string line);
  std::string receive_line();
  int stop();
  [[noreturn]] void fail();

  PythonCommand command_;
  std::mutex mutex_;
  pid_t process_ = -1;
  int socket_ = -1;
  std::string received_;
};

}  // namespace reble
