#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

namespace reble {

inline constexpr int64_t kMillisPerDay = 86'400'000;

// Milliseconds since the epoch. Tests move one by hand.
using Clock = std::function<int64_t()>;

inline int64_t system_now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

class Stopwatch {
 public:
  [[nodiscard]] int64_t elapsed_ms() const {
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    return std::chrono::duration_cast<std::chrono::milliseconds>(elapsed).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace reble
