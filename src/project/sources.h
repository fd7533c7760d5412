#pragma once

#include "base/error.h"
#include "project/file_versions.h"
#include "project/git_baseline.h"
#include "project/project.h"

namespace reble {

// How a project is read. Each part is asked for only when it is needed, so that a broken model does
// not stop discard or gc, nor a broken check a diff.
struct Loader {
  std::function<Project()> project;
  std::function<std::vector<Check>()> checks;  // Those that belong to no one model.
  std::function<Definitions()> definitions = [] { return Definitions(); };
  std::function<Project()> layers;       // With each inline model as a table of its own.
  std::function<void(Project&)> settle;  // If set, it has the last word on the project.
};

// The project as one command finds it, the files that it reads, and its past by git's account.
class ProjectSources {
 public:
  ProjectSources(Loader loader, GitBaseline& git) : loader_(std::move(loader)), git_(git) {}

  // The first call is not thread-safe.
  const Project& project() {
    if (project_) return *project_;
    project_.emplace(loader_.project());
    try {
      if (loader_.settle) loader_.settle(*project_);
    } catch (const Error&) {
      project_.reset();
      throw;
    }
    return *project_;
  }
  // For when tables may have been renamed. The models that were handed out stay valid.
  void read_again() {
    if (project_) outdated_.push_back(*std::exchange(project_, std::nullopt));
  }
  // The first call is not thread-safe.
  const Definitions& definitions() {
    return definitions_ ? *definitions_ : definitions_.emplace(loader_.definitions());
  }
  [[nodiscard]] Project layers() const { return loader_.layers(); }
  [[nodiscard]] std::vector<Check> checks() const { return loader_.checks(); }
  [[nodiscard]] GitBaseline& git() const { return git_; }
  FileVersions& files() { return files_; }

 private:
  Loader loader_;
  GitBaseline& git_;
  std::optional<Project> project_;
  std::optional<Definitions> definitions_;
  std::vector<Project> outdated_;
  FileVersions files_;
};

}  // namespace reble
