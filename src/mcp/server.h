#pragma once

#include <iosfwd>

#include "commands/command.h"

namespace reble {

// Serves the commands as MCP tools, one JSON-RPC message a line, until the input ends.
void serve_mcp(std::istream& input, std::ostream& output, Caller caller);

}  // namespace reble
