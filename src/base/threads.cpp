#include "base/threads.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"

namespace reble {
namespace {

std::atomic<bool> interrupted = false;
thread_local int interrupts_held_off = 0;

}  // namespace

size_t core_count() {
  static const size_t count = std::max(1U, std::thread::hardware_concurrency());
  return count;
}

void parallel_for(size_t count, const std::function<void(size_t)>& work, size_t threads) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto drain = [&] {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < std::min(threads, count); ++i)
      helpers.emplace_back([&, held_off = interrupts_held_off] {
        interrupts_held_off = held_off;
        drain();
      });
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

bool request_interrupt(bool requested) { return interrupted.exchange(requested); }

bool interrupt_requested() { return interrupted && interrupts_held_off == 0; }

void throw_if_interrupted() {
  if (interrupt_requested())
    throw Error(Exit::Interrupted, "interrupted", "run it again to carry on");
}

void pause_for(int64_t ms) {
  constexpr int64_t step = 50;
  for (; ms > 0; ms -= step) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(std::min(ms, step)));
  }
}

Uninterruptible::Uninterruptible() { ++interrupts_held_off; }

Uninterruptible::~Uninterruptible() { --interrupts_held_off; }

}  // namespace reble
