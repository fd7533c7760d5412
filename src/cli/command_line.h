#pragma once

#include "commands/command.h"

namespace reble {

struct CommandLine {
  const Command* command = nullptr;
  Json arguments = Json::object();
  bool mcp = false;
  std::string text;  // Help, the version or the reference, to print in place of running anything.
  std::optional<Error> error;

  bool json = false;
  bool events = false;
  bool quiet = false;
  bool no_color = false;
  std::string config;
  std::string profile;
};

CommandLine parse_command_line(const Strings& words);

// docs/commands.md
std::string command_reference();

}  // namespace reble
