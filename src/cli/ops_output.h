#pragma once

#include "commands/command.h"

// The lines that iceberg-ops prints, which scripts rely on.
namespace reble {

// Empty for an event that it does not show.
std::string ops_event_text(std::string_view event, const Json& fields);
std::string ops_reply_text(const Reply& reply);

}  // namespace reble
