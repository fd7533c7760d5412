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
    for (size_t i = 1; i < std::min(threads, count); ++i) helpers.emplace_back(drain);
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

void request_interrupt(bool requested) { interrupted = requested; }

bool interrupt_requested() { return interrupted; }

void throw_if_interrupted() {
  if (interrupted) throw Error(Exit::Interrupted, "interrupted", "run it again to carry on");
}

}  // namespace reble
