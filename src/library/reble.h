#pragma once

#include <functional>
#include <string>
#include <vector>

// All that libreble exports: the programs and the Python extension are thin shells around it.
#pragma GCC visibility push(default)
namespace reble::library {

// Each runs one command line, without the program's name, and returns the exit code.
int run_reble(const std::vector<std::string>& words);
int run_iceberg_ops(const std::vector<std::string>& words);

// Messages are JSON text, as docs/internals/architecture.md describes them. Neither function may
// throw.
using Serve = std::function<std::string(const std::string& request)>;
// May be called from any thread. `serve` is valid until it returns.
using Host = std::function<std::string(const std::string& request, const Serve& serve)>;

// Answers one request from Python. Never throws: a failure is in the reply.
std::string call(const std::string& request, const Host& host);

// Asks running calls to stop at their next safe point, or withdraws that. Safe in a signal handler.
void set_interrupted(bool interrupted);

}  // namespace reble::library
#pragma GCC visibility pop
