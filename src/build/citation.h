#pragma once

#include "project/git_baseline.h"

namespace reble {

inline constexpr std::string_view kDirty = "-dirty";

// How the record names git's commit: marked, as git marks it, unless it holds the models as they
// ran. Empty if git does not look after them.
inline std::string cite(GitBaseline& git, const std::string& commit, const ModelList& models) {
  std::string mark;
  for (const Model* model : models) {
    const auto is_committed = git.is_committed(*model);
    if (!is_committed || commit.empty()) return {};
    if (!*is_committed) mark = kDirty;
  }
  return commit + mark;
}

}  // namespace reble
