#pragma once

#include "commands/command.h"

namespace reble {

// For bash, zsh or fish. Each asks the program itself, so it never goes out of date.
std::string completion_script(const std::string& shell);

// What the last word may become. With none, the shell offers file names.
Strings completions(const Strings& words, const Caller& caller);

}  // namespace reble
