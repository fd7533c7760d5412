#pragma once

#include <cstddef>
#include <functional>

namespace reble {

size_t core_count();

// Calls `work` with 0 to count - 1 on up to `threads` threads. After a failure no further call
// starts, and the first exception is rethrown once all have returned.
void parallel_for(size_t count, const std::function<void(size_t)>& work,
                  size_t threads = core_count());

// Asks running work to stop at its next safe point. Safe in a signal handler.
void request_interrupt(bool requested = true);
bool interrupt_requested();
void throw_if_interrupted();

}  // namespace reble
