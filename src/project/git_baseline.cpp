#include "project/git_baseline.h"

#include <fnmatch.h>

#include "base/error.h"
#include "base/threads.h"
#include "base/unicode.h"
#include "project/sql_files/header.h"

namespace reble {
namespace {

// In lower case. Empty if the file was no model.
std::string model_name_in(const std::string& path, std::string_view bytes,
                          const Placement& placement) {
  try {
    return lower(placement.name_of(parse_header(decode_text(bytes), path).name, path));
  } catch (const Error&) {
    return {};
  }
}

// Each one's name in lower case, and its source. A file that is not text was no seed.
std::vector<std::pair<std::string, std::string>> seeds_among(
    const std::vector<GitCheckout::ModelFile>& files, const ProjectFolders& folders) {
  std::vector<std::pair<std::string, std::string>> seeds;
  for (const auto& [path, bytes] : files) {
    const std::string name = seed_name(path, folders.seeds, folders.placement);
    try {
      if (std::ssize(bytes) <= kMaxSeedBytes)
        seeds.emplace_back(lower(name), seed_source(name, bytes));
    } catch (const Error&) {
      continue;
    }
  }
  return seeds;
}

bool is_below(const std::filesystem::path& root, const std::string& pattern) {
  const auto relative = (root / pattern).lexically_normal().lexically_relative(root);
  return !pattern.contains("://") && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

GitBaseline::GitBaseline(ModelReader& reader, std::function<const GitCheckout*()> checkout,
                         ProjectFolders folders)
    : reader_(reader), checkout_(std::move(checkout)), folders_(std::move(folders)) {}

std::string GitBaseline::commit() {
  const std::scoped_lock lock(mutex_);
  return checkout_() == nullptr ? "" : checkout_()->commit();
}

void GitBaseline::load() {
  if (std::exchange(loaded_, true) || checkout_() == nullptr) return;
  const auto files = checkout_()->models_at_merge_base(folders_.models);
  if (!files) return;
  known_ = true;
  for (const auto& [path, bytes] : *files)
    sources_[model_name_in(path, bytes, folders_.placement)] = bytes;
  const auto seeds = checkout_()->models_at_merge_base(folders_.seeds.path, is_seed_file);
  if (!seeds) return;
  for (auto& [name, source] : seeds_among(*seeds, folders_)) sources_[name] = std::move(source);
}

std::optional<Model> GitBaseline::try_to_read(std::string_view sql, const std::string& file) {
  try {
    if (is_seed_source(sql))
      return read_seed(std::string(sql), file, folders_.seeds, folders_.placement);
    return reader_.read(sql, file);
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

std::optional<Model> GitBaseline::read_earlier(std::string_view sql, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return sql.empty() ? std::nullopt : try_to_read(sql, name + ".sql");
}

std::optional<ModelVersion> GitBaseline::version_before(const Model& model) {
  const std::scoped_lock lock(mutex_);
  load();
  const auto source = sources_.find(lower(model.name));
  if (source == sources_.end()) return std::nullopt;
  const auto before = try_to_read(source->second, model.query.origin);
  return before ? std::optional(before->version) : std::nullopt;
}

bool GitBaseline::looks_after(const Model& model) {
  return model.kind != ModelKind::Seed || is_committed(model).has_value();
}

bool GitBaseline::shows_edit(const Model& model) {
  const auto before = version_before(model);
  return known_ && looks_after(model) && !(before && before->same_as(model.version));
}

bool GitBaseline::is_clean(const std::filesystem::path& tracked) {
  if (!uncommitted_) uncommitted_ = checkout_()->uncommitted();
  return std::ranges::none_of(*uncommitted_, [&](const std::string& path) {
    // A new folder is listed without its files.
    return path == tracked || (path.ends_with('/') && tracked.string().starts_with(path)) ||
           fnmatch(tracked.c_str(), path.c_str(), 0) == 0;
  });
}

std::optional<bool> GitBaseline::is_committed(const Model& model) {
  const std::scoped_lock lock(mutex_);
  const auto own = checkout_() == nullptr
                       ? std::nullopt
                       : checkout_()->tracked_path(folders_.root / model.query.origin);
  if (!own) return std::nullopt;
  return is_clean(*own) && std::ranges::all_of(model.facts.files, [&](const std::string& pattern) {
           const auto tracked = is_below(folders_.root, pattern)
                                    ? checkout_()->tracked_path(folders_.root / pattern)
                                    : std::nullopt;
           return !tracked || is_clean(*tracked);
         });
}

bool GitBaseline::is_in_checkout(const std::string& pattern) {
  const std::scoped_lock lock(mutex_);
  if (!is_below(folders_.root, pattern)) return false;
  return checkout_() == nullptr || !checkout_()->tracked_path(folders_.models) ||
         checkout_()->tracked_path(folders_.root / pattern);
}

bool GitBaseline::has_committed_settings() {
  const std::scoped_lock lock(mutex_);
  const auto file = checkout_() == nullptr ? std::nullopt
                                           : checkout_()->tracked_path(folders_.root / "reble.yml");
  return !file || is_clean(*file);
}

Strings GitBaseline::checks_lifted(const std::vector<const Model*>& models) {
  const std::filesystem::path& folder = folders_.checks;
  const std::scoped_lock lock(mutex_);
  load();
  if (!known_) return {};
  const auto is_dirty = [&](const std::filesystem::path& file) {
    const auto tracked = checkout_()->tracked_path(file);
    return tracked && !is_clean(*tracked);
  };
  Strings files;
  for (const auto& [path, bytes] :
       checkout_()->models_at_merge_base(folder).value_or(std::vector<GitCheckout::ModelFile>())) {
    if (is_dirty(folder / path)) files.push_back((folder / path).lexically_relative(folders_.root));
  }
  for (const Model* model : models) {
    const auto source = sources_.find(lower(model->name));
    if (source == sources_.end() || !is_dirty(folders_.root / model->query.origin)) continue;
    const auto is_kept = [&](const Check& check) {
      return check.is_warning || std::ranges::any_of(model->checks, [&](const Check& now) {
               return now.name == check.name && !now.is_warning;
             });
    };
    const auto committed = try_to_read(source->second, model->query.origin);
    if (committed && !std::ranges::all_of(committed->checks, is_kept))
      files.push_back(model->query.origin);
  }
  return files;
}

void GitBaseline::load_history() {
  if (history_) return;
  history_.emplace();
  if (checkout_() == nullptr) return;
  GitCheckout::History history = checkout_()->history_of_models(folders_.models);
  has_whole_history_ = history.is_whole;
  for (auto& [path, bytes] : history.files) {
    const std::string name = model_name_in(path, bytes, folders_.placement);
    (*history_)[name].push_back(std::move(bytes));
  }
  for (auto& [name, source] : seeds_among(
           checkout_()->history_of_models(folders_.seeds.path, is_seed_file).files, folders_))
    (*history_)[name].push_back(std::move(source));
}

std::optional<bool> GitBaseline::ever_had(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  load_history();
  if (history_->contains(lower(name))) return true;
  return has_whole_history_ ? std::optional(false) : std::nullopt;
}

std::optional<bool> GitBaseline::ever_declared(
    const Model& model, const std::function<bool(const Declaration&)>& matches) {
  if (model.kind == ModelKind::Seed) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto declares = [&](const std::string& text) {
    const auto then = try_to_read(text, model.query.origin);
    return then && matches(*then);
  };
  load();
  if (const auto text = sources_.find(lower(model.name));
      text != sources_.end() && declares(text->second))
    return true;
  load_history();
  if (const auto texts = history_->find(lower(model.name));
      texts != history_->end() &&
      std::ranges::any_of(texts->second | std::views::reverse, declares))
    return true;
  return has_whole_history_ ? std::optional(false) : std::nullopt;
}

std::optional<bool> GitBaseline::has_taken_in(const Model& model, const ModelVersion& version,
                                              const std::optional<ModelVersion>& replaced) {
  if (!looks_after(model)) return std::nullopt;
  // The usual answer, which spares a walk through the history.
  if (const auto before = version_before(model); before && before->same_as(version)) return true;
  const std::scoped_lock lock(mutex_);
  load_history();
  if (const auto texts = history_->find(lower(model.name)); texts != history_->end()) {
    for (const std::string& text : texts->second | std::views::reverse) {
      const auto then = try_to_read(text, model.query.origin);
      if (then && then->version.same_as(version)) return true;
      if (then && replaced && then->version.same_as(*replaced)) break;
    }
  }
  return has_whole_history_ ? std::optional(false) : std::nullopt;
}

}  // namespace reble
