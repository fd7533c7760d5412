#pragma once

#include "commands/command.h"

// What every program takes from its process.
namespace reble {

// The first signal stops work at a safe point. A second does not wait, which commits also survive.
void handle_signals();

// The environment, the current folder, and the Python that belongs to this installation.
// `python_may_print` lets revisions write to standard output, and not only to standard error.
Caller process_caller(bool python_may_print = false);

}  // namespace reble
