#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace reble {

// A credential that is fetched when first needed, and again shortly before it ends. Thread-safe.
template <typename T>
class Expiring {
 public:
  struct Fetched {
    T value;
    int64_t lasts_ms = INT64_MAX;
  };

  explicit Expiring(std::function<Fetched()> fetch) : fetch_(std::move(fetch)) {}

  T get() {
    const std::scoped_lock lock(mutex_);
    if (!held_ ||
        age_.elapsed_ms() >= held_->lasts_ms - std::min(held_->lasts_ms / 4, kLongestMarginMs)) {
      const Stopwatch asked;
      held_ = fetch_();
      age_ = asked;
    }
    return held_->value;
  }

  void put(Fetched fetched) {
    const std::scoped_lock lock(mutex_);
    held_ = std::move(fetched);
    age_ = Stopwatch();
  }

  // Several threads may be refused at once, and only the first of them should cause a fetch.
  void was_refused(const T& value) {
    const std::scoped_lock lock(mutex_);
    if (held_ && held_->value == value) held_.reset();
  }

 private:
  static constexpr int64_t kLongestMarginMs = 300'000;

  std::function<Fetched()> fetch_;
  std::mutex mutex_;
  std::optional<Fetched> held_;
  Stopwatch age_;
};

}  // namespace reble
