#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace reble {

size_t core_count();

// Calls `work` with 0 to count - 1 on up to `threads` threads. After a failure no further call
// starts, and the first exception is rethrown once all have returned.
void parallel_for(size_t count, const std::function<void(size_t)>& work,
                  size_t threads = core_count());

// Asks running work to stop at its next safe point, and returns whether that was asked before.
// Safe in a signal handler.
bool request_interrupt(bool requested = true);
bool interrupt_requested();
void throw_if_interrupted();
// Waits, and throws once there is an interrupt.
void pause_for(int64_t ms);

// While one exists, this thread sees no interrupt, so that it can clean up after one.
class Uninterruptible {
 public:
  Uninterruptible();
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
  ~Uninterruptible();
};

}  // namespace reble
