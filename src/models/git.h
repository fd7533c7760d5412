#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/text.h"

struct git_repository;

namespace reble {

// A git checkout, read through libgit2. Git itself is never run. Not thread-safe.
class GitCheckout {
 public:
  // The checkout that holds the folder; null when there is none.
  static std::unique_ptr<GitCheckout> open(const std::filesystem::path& folder);
  explicit GitCheckout(git_repository* repository);

  // Empty on a detached HEAD.
  [[nodiscard]] std::optional<std::string> branch() const;
  // Empty before the first commit.
  [[nodiscard]] std::string commit() const;
  // Changed and untracked files, relative to the top of the checkout.
  [[nodiscard]] Strings uncommitted() const;
  // The model files below a folder, by path, where this history left the main branch.
  // Empty when there is no such commit, as in some shallow clones.
  [[nodiscard]] std::optional<std::map<std::string, std::string>> models_at_merge_base(
      const std::filesystem::path& folder) const;

 private:
  std::unique_ptr<git_repository, void (*)(git_repository*)> repository_;
};

}  // namespace reble
