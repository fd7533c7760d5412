#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/json.h"

namespace reble::duck {

// What the footers of a table's files said, which never change, so that each reader of a table does
// not ask again. Thread-safe.
template <typename Fact>
class KnownFooters {
 public:
  std::optional<Fact> find(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = facts_.find(path);
    return found == facts_.end() ? std::nullopt : std::optional(found->second);
  }

  void remember(const std::string& path, Fact fact) {
    const std::scoped_lock lock(mutex_);
    if (facts_.size() == kMaxFiles) facts_.clear();
    facts_.insert_or_assign(path, std::move(fact));
  }

 private:
  static constexpr size_t kMaxFiles = 50'000;

  std::mutex mutex_;
  std::map<std::string, Fact> facts_;
};

struct Footers {
  KnownFooters<int64_t> row_counts;
  KnownFooters<std::shared_ptr<const Json>> layouts;  // Each a schema's elements, depth first.
};

}  // namespace reble::duck
