#include "bridge/python_process.h"

#include "base/threads.h"
#include "support.h"

namespace reble::test {
namespace {

constexpr size_t kCallers = 5;

// It waits for five requests. Then it answers them, the last first, or ends without an answer.
constexpr const char* kModule = R"(
import json, os, socket
def main():
    channel = socket.socket(fileno=3)
    lines = channel.makefile("rb")
    while all(waiting := [lines.readline() for _ in range(5)]):
        for line in reversed(waiting):
            number, request = line.decode().split(" ", 1)
            if json.loads(request) == "end":
                os._exit(3)
            channel.sendall(f'{number} {{"result": {request.strip()}}}\n'.encode())
)";

class ConcurrentPython : public testing::Test {
 protected:
  ConcurrentPython() { write_file(folder.path() / "in_fives.py", kModule); }

  // Each is longer than one read.
  void expect_own_answers() {
    parallel_for(
        kCallers,
        [&](size_t caller) {
          const Json request = {caller, std::string(100'000, 'x')};
          EXPECT_TRUE(python.ask(request) == request) << caller;
        },
        kCallers);
  }

  TempFolder folder;
  PythonProcess python{{.interpreter = "python3",
                        .packages = folder.path(),
                        .module = "in_fives",
                        .dies_with_thread = false,
                        .is_concurrent = true}};
};

TEST_F(ConcurrentPython, EachCallerGetsItsOwnAnswer) {
  for (int round = 0; round < 20; ++round) expect_own_answers();
}

TEST_F(ConcurrentPython, ItsEndFailsEveryCallerAndTheNextStartsItAgain) {
  parallel_for(
      kCallers,
      [&](size_t /*caller*/) {
        EXPECT_THAT([&] { python.ask("end"); }, fails(Exit::Failure, "exit code 3"));
      },
      kCallers);
  expect_own_answers();
}

}  // namespace
}  // namespace reble::test
