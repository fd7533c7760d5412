#pragma once

#include "commands/context.h"

namespace reble {

// The outcomes of doctor's checks, in the order in which they were tried.
class Checkup {
 public:
  enum class Need : uint8_t { Always, Sometimes };

  explicit Checkup(const Config& config) : config_(config) {}

  // `trial` returns what it found, or throws Error. Returns whether it passed.
  bool run(const std::string& name, Need need, const std::function<std::string()>& trial);
  void pass(const std::string& name, const std::string& found) { add(name, "passed", found, ""); }
  void refuse(const std::string& name, Need need, const Error& error);
  void skip(const Strings& names, const std::string& why);

  [[nodiscard]] const Json& checks() const { return checks_; }
  [[nodiscard]] const Strings& failed() const { return failed_; }

 private:
  void add(const std::string& name, const char* status, const std::string& message,
           const std::string& hint);

  const Config& config_;
  Json checks_ = Json::array();
  Strings failed_;
};

Command doctor_command();

// Whether a server knew who asked, and said no.
bool is_lack_of_rights(const Error& error);

// `through_pyiceberg`: opening the catalog has asked for Python.
void check_python_extras(Context& context, Checkup& checkup, bool is_connected,
                         bool through_pyiceberg);

}  // namespace reble
