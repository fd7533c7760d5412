#include "project/git_baseline.h"

#include <fnmatch.h>

namespace reble {
namespace {

bool is_below(const fs::path& root, const std::string& pattern) {
  const auto relative = (root / pattern).lexically_normal().lexically_relative(root);
  return !pattern.contains("://") && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

std::string GitBaseline::commit() {
  const std::scoped_lock lock(mutex_);
  return checkout_() == nullptr ? "" : checkout_()->commit();
}

std::optional<ModelVersion> GitBaseline::version_before(const Model& model) {
  return model_before(model).transform([](const Model& before) { return before.version; });
}

const Strings& GitBaseline::uncommitted() {
  return uncommitted_ ? *uncommitted_ : uncommitted_.emplace(checkout_()->uncommitted());
}

bool GitBaseline::is_clean(const fs::path& tracked) {
  return std::ranges::none_of(uncommitted(), [&](const std::string& path) {
    // A new folder is listed without its files.
    return path == tracked || (path.ends_with('/') && tracked.string().starts_with(path)) ||
           fnmatch(tracked.c_str(), path.c_str(), 0) == 0;
  });
}

bool GitBaseline::reads_clean_files(const Model& model) {
  return std::ranges::all_of(model.facts.files, [&](const std::string& pattern) {
    const auto tracked =
        is_below(root_, pattern) ? checkout_()->tracked_path(root_ / pattern) : std::nullopt;
    return !tracked || is_clean(*tracked);
  });
}

std::vector<GitCheckout::ModelFile> GitBaseline::files_at(Point point, const fs::path& folder,
                                                          GitCheckout::FileFilter is_wanted) {
  if (checkout_() == nullptr) return {};
  if (point == Point::MergeBase)
    return checkout_()
        ->models_at_merge_base(folder, is_wanted)
        .value_or(std::vector<GitCheckout::ModelFile>());
  return checkout_()->models_at(point == Point::Head ? "HEAD" : "HEAD^", folder, is_wanted);
}

bool GitBaseline::is_in_checkout(const std::string& pattern) {
  const std::scoped_lock lock(mutex_);
  if (!is_below(root_, pattern)) return false;
  return checkout_() == nullptr || !checkout_()->tracked_path(models_) ||
         checkout_()->tracked_path(root_ / pattern);
}

bool GitBaseline::has_committed_settings() {
  const std::scoped_lock lock(mutex_);
  const auto file =
      checkout_() == nullptr ? std::nullopt : checkout_()->tracked_path(root_ / "reble.yml");
  return !file || is_clean(*file);
}

}  // namespace reble
