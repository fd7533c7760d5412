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
  // From the top of the checkout. Empty for a path that is outside it, or ignored.
  [[nodiscard]] std::optional<std::filesystem::path> tracked_path(
      const std::filesystem::path& path) const;

  using FileFilter = bool (*)(const std::filesystem::path&);  // Null: SQL files.
  struct ModelFile {
    std::string path;
    std::string bytes;
  };
  // Those below a folder where this history left the main branch. Empty when there is no such
  // commit, as in some shallow clones.
  [[nodiscard]] std::optional<std::vector<ModelFile>> models_at_merge_base(
      const std::filesystem::path& folder, FileFilter is_wanted = nullptr) const;

  // The same at a revision, such as HEAD^. None where there is no such commit.
  [[nodiscard]] std::vector<ModelFile> models_at(const std::string& revision,
                                                 const std::filesystem::path& folder,
                                                 FileFilter is_wanted) const;

  struct History {
    std::vector<ModelFile> files;  // Each time that a commit up to HEAD wrote one, oldest first.
    bool is_whole = false;         // Not so in a shallow or partial clone.
  };
  [[nodiscard]] History history_of_models(const std::filesystem::path& folder,
                                          FileFilter is_wanted = nullptr) const;

  // The id of the commit where this history left the main branch, if there is one.
  [[nodiscard]] std::optional<std::string> branch_point() const;
  struct Ancestor {
    std::string id;
    Strings parents;
  };
  // HEAD and its ancestors, each before its parents.
  [[nodiscard]] std::vector<Ancestor> commits() const;
  [[nodiscard]] bool is_shallow() const;
  // The files below a folder that differ, with what `after` has. An empty id has no files.
  [[nodiscard]] std::map<std::string, std::optional<std::string>> changes_between(
      const std::string& before, const std::string& after, const std::filesystem::path& folder,
      FileFilter is_wanted) const;
  [[nodiscard]] std::optional<std::string> file_at(const std::string& commit,
                                                   const std::filesystem::path& file) const;

 private:
  std::unique_ptr<git_repository, void (*)(git_repository*)> repository_;
};

// The lines of `base` with the changes of both sides. Empty if they overlap.
std::optional<std::string> merge_lines(std::string_view base, std::string_view ours,
                                       std::string_view theirs);

}  // namespace reble
