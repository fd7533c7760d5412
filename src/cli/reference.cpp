#include <format>

#include "cli/command_line.h"

namespace reble {

std::string command_reference() {
  std::string page =
      "# Commands\n\n"
      "Made by `reble --reference`. Every command takes `--json`, `--quiet`, `--no-color`, "
      "`--config PATH` and\n"
      "`--profile NAME`, in any position. [Output](output.md) describes the JSON and the exit "
      "codes.\n";
  for (const Command& command : commands()) {
    page += std::format("\n## reble {}\n\n{}. {}\n", command.name, command.summary, command.manual);
    if (!command.parameters.empty()) page += "\n| Argument | In MCP | Meaning |\n|---|---|---|\n";
    for (const Parameter& parameter : command.parameters) {
      const bool in_mcp = !command.cli_only && !parameter.cli_only;
      page += std::format(
          "| `{}` | {} | {}{} |\n",
          parameter.flags.empty() ? parameter.name : replace_all(parameter.flags, ",", "`, `"),
          in_mcp ? std::format("`{}`", parameter.name) : "", parameter.help,
          parameter.choices.empty() ? "" : std::format(" One of: {}.", join(parameter.choices)));
    }
    if (command.has_events)
      page += "| `--events` | | Print progress as JSON lines, then the envelope on one line. |\n";
  }
  return page;
}

}  // namespace reble
