#pragma once

#include <chrono>
#include <cstdint>
#include <format>
#include <functional>
#include <string>

namespace reble {

inline constexpr int64_t kMillisPerDay = 86'400'000;

// Milliseconds since the epoch. Tests move one by hand.
using Clock = std::function<int64_t()>;

inline int64_t system_now_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

// "2031-03-09T07:05:01.250000+00:00"
inline std::string iso_time(int64_t ms) {
  using namespace std::chrono;
  return std::format("{:%FT%T}+00:00", sys_time<microseconds>(milliseconds(ms)));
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
