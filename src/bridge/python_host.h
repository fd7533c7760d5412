#pragma once

#include <functional>

#include "base/error.h"
#include "base/json.h"

// The messages that pass between the core and Python are described in
// docs/internals/architecture.md.
namespace reble {

// Answers a call that Python makes while it works on a request.
using Serve = std::function<Json(const Json& call)>;

// A Python interpreter that has our packages. Thread-safe.
class PythonHost {
 public:
  virtual ~PythonHost() = default;

  // The result. An exception in Python throws PythonError.
  Json ask(const Json& request, const Serve& serve = {});

 protected:
  using Answer = std::function<std::string(const std::string& call)>;
  virtual std::string exchange(const std::string& request, const Answer& answer) = 0;
};

class PythonError : public Error {
 public:
  explicit PythonError(const Json& details);

  // Within the revision's file; 0 if it was not raised from there.
  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] const std::string& traceback() const { return traceback_; }

 private:
  int line_;
  std::string traceback_;
};

// The reply that carries what `work` returns or throws.
std::string reply_with(const std::function<Json()>& work);

}  // namespace reble
