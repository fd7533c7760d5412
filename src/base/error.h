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

  // The exception that Python callers get for it. Empty: the usual one for the exit code.
  [[nodiscard]] const std::string& type() const { return type_; }

  [[nodiscard]] Error as(std::string type) const {
    Error named = *this;
    named.type_ = std::move(type);
    return named;
  }

  // The same error, with the file, table or column that it is about put in front.
  [[nodiscard]] Error at(const std::string& place) const {
    if (code_ == Exit::Interrupted || place.empty()) return *this;
    return Error(code_, place + ": " + what(), hint_).as(type_);
  }

 private:
  Exit code_;
  std::string hint_;
  std::string type_;
};

// The type of an error that another writer caused, and that no history should record.
inline constexpr const char* kConcurrentError = "ConcurrentMigrationError";

}  // namespace reble
