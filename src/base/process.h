#pragma once

#include <string>

namespace reble {

// Names this process among all others, on any machine and at any time.
std::string process_token();
// True only for a process of this machine that is known to have ended.
bool has_ended(const std::string& token);
// "process 4312 on etl-2"
std::string describe_process();

}  // namespace reble
