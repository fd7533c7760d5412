#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <string>

#include "base/json.h"
#include "base/text.h"

namespace reble {

using EventSink = std::function<void(std::string_view event, const Json& fields)>;

// What a workflow tells its caller while it works. Thread-safe; events arrive one at a time.
class Report {
 public:
  explicit Report(EventSink sink = {}) : sink_(std::move(sink)) {}

  void event(std::string_view name, const Json& fields) {
    const std::scoped_lock lock(mutex_);
    if (sink_) sink_(name, fields);
  }

  void warn(std::string message) {
    const std::scoped_lock lock(mutex_);
    if (!std::ranges::contains(warnings_, message)) warnings_.push_back(std::move(message));
  }

  Strings warnings() {
    const std::scoped_lock lock(mutex_);
    return warnings_;
  }

 private:
  std::mutex mutex_;
  EventSink sink_;
  Strings warnings_;
};

}  // namespace reble
