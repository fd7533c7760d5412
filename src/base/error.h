#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace reble {

// The documented exit codes.
enum class Exit : uint8_t {
  Ok = 0,
  Failure = 1,
  Usage = 2,
  Drift = 3,
  Blocked = 4,
  EmptyScope = 5,
  BadModel = 6,
  MissingKey = 7,
  Interrupted = 130,
};

// The one exception type. The message names the place; the hint says what to do next.
class Error : public std::runtime_error {
 public:
  Error(Exit code, const std::string& message, std::string hint = {})
      : std::runtime_error(message), code_(code), hint_(std::move(hint)) {}
  explicit Error(const std::string& message, std::string hint = {})
      : Error(Exit::Failure, message, std::move(hint)) {}

  [[nodiscard]] Exit code() const { return code_; }
  [[nodiscard]] const std::string& hint() const { return hint_; }

  // The same error, with the file, table or column that it is about put in front.
  [[nodiscard]] Error at(const std::string& place) const {
    return code_ == Exit::Interrupted ? *this : Error(code_, place + ": " + what(), hint_);
  }

 private:
  Exit code_;
  std::string hint_;
};

}  // namespace reble
