#include "project/sql_files/baseline.h"

#include "base/error.h"
#include "base/threads.h"
#include "base/unicode.h"
#include "project/recorded_model.h"
#include "project/sql_files/header.h"

namespace reble {

SqlFilesBaseline::SqlFilesBaseline(ModelReader& reader, Checkout checkout, ProjectFolders folders,
                                   PastContext context)
    : GitBaseline(std::move(checkout), folders.root, folders.models),
      reader_(reader),
      folders_(std::move(folders)),
      context_(std::move(context)) {}

void SqlFilesBaseline::load() {
  if (std::exchange(loaded_, true) || checkout_() == nullptr) return;
  const auto commit = checkout_()->branch_point();
  if (!commit || !checkout_()->tracked_path(folders_.models)) return;
  known_ = true;
  const PastProject::Step before = past_project().move_to(*commit);
  for (const auto& [name, bytes] : before.texts) {
    if (bytes) sources_[name] = *bytes;
  }
  definitions_before_ = before.definitions;
}

PastProject SqlFilesBaseline::past_project() { return {*checkout_(), folders_, context_}; }

const PastProject::Step* SqlFilesBaseline::step_back(size_t count) {
  if (checkout_() == nullptr || !checkout_()->tracked_path(folders_.models)) return nullptr;
  if (!walk_) walk_.emplace(past_project());
  // Most questions are about HEAD alone.
  if (count == 0 && commits_.empty() && !checkout_()->commit().empty())
    commits_ = {{.id = checkout_()->commit()}};
  if (count == 1 && commits_.size() == 1) commits_ = checkout_()->commits();
  try {
    if (count == steps_.size() && count < commits_.size() && !is_walk_cut_short_)
      steps_.push_back(walk_->move_to(commits_[count].id));
  } catch (const Error&) {
    is_walk_cut_short_ = true;  // A partial clone lacks the old files.
  }
  return count < steps_.size() ? &steps_[count] : nullptr;
}

std::optional<Model> SqlFilesBaseline::try_to_read(std::string_view sql, const std::string& file,
                                                   const Definitions* definitions) {
  try {
    if (is_seed_source(sql))
      return read_seed(std::string(sql), file, folders_.seeds, folders_.placement);
    return definitions != nullptr ? reader_.read(sql, file, *definitions) : reader_.read(sql, file);
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

std::optional<Model> SqlFilesBaseline::read_earlier(std::string_view sql, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (sql.empty()) return std::nullopt;
  const Definitions none;
  const Definitions& today = context_.today ? context_.today() : none;
  try {
    const RecordedModel recorded = read_recorded(sql, today);
    // A file's name has no namespace in it.
    return try_to_read(recorded.text, name.substr(name.rfind('.') + 1) + ".sql",
                       &recorded.definitions);
  } catch (const Error&) {
    throw_if_interrupted();
    return std::nullopt;
  }
}

std::optional<Model> SqlFilesBaseline::model_before(const Model& model) {
  const std::scoped_lock lock(mutex_);
  load();
  const auto source = sources_.find(lower(model.name));
  if (source == sources_.end()) return std::nullopt;
  return try_to_read(source->second, model.query.origin, definitions_before_.get());
}

bool SqlFilesBaseline::looks_after(const Model& model) {
  return model.kind != ModelKind::Seed || is_committed(model).has_value();
}

bool SqlFilesBaseline::shows_edit(const Model& model) {
  const auto before = version_before(model);
  return known_ && looks_after(model) && !(before && before->same_as(model.version));
}

// By what they come to, so that an edit to another macro of the same file does not count.
bool SqlFilesBaseline::uses_what_is_committed(const Model& model) {
  const PastProject::Step* head = step_back(0);
  const auto committed =
      head == nullptr ? std::nullopt
                      : try_to_read(model.text(), model.query.origin, head->definitions.get());
  return committed ? committed->version.same_as(model.version) : model.uses.empty();
}

bool SqlFilesBaseline::has_uncommitted_logic(const Check& check) {
  if (check.sql.empty() || check.is_warning || !context_.today) return false;
  const PastProject::Step* head = step_back(0);
  if (head == nullptr || !head->definitions) return false;
  return std::ranges::any_of(
      head->definitions->mentioned_in(check.sql), [&](const DefinitionPtr& then) {
        const DefinitionPtr now = then->kind == Definition::Kind::Inline
                                      ? context_.today().find_inline({then->space, then->name})
                                      : context_.today().find(then->kind, then->name);
        return !now || now->digest != then->digest;
      });
}

std::optional<bool> SqlFilesBaseline::is_committed(const Model& model) {
  const std::scoped_lock lock(mutex_);
  const auto own = checkout_() == nullptr
                       ? std::nullopt
                       : checkout_()->tracked_path(folders_.root / model.query.origin);
  if (!own) return std::nullopt;
  return is_clean(*own) && uses_what_is_committed(model) && reads_clean_files(model);
}

Strings SqlFilesBaseline::checks_lifted(const std::vector<const Model*>& models) {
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
    if (is_dirty(folder / path) || has_uncommitted_logic({.sql = bytes}))
      files.push_back((folder / path).lexically_relative(folders_.root));
  }
  for (const Model* model : models) {
    if (std::ranges::any_of(model->checks,
                            [&](const Check& check) { return has_uncommitted_logic(check); })) {
      files.push_back(model->query.origin);
      continue;
    }
    const auto source = sources_.find(lower(model->name));
    if (source == sources_.end() || !is_dirty(folders_.root / model->query.origin)) continue;
    const auto is_kept = [&](const Check& check) {
      return check.is_warning || std::ranges::any_of(model->checks, [&](const Check& now) {
               return now.name == check.name && !now.is_warning;
             });
    };
    const auto committed =
        try_to_read(source->second, model->query.origin, definitions_before_.get());
    if (committed && !std::ranges::all_of(committed->checks, is_kept))
      files.push_back(model->query.origin);
  }
  return files;
}

void SqlFilesBaseline::load_history() {
  if (history_) return;
  history_.emplace();
  if (checkout_() == nullptr) return;
  GitCheckout::History history = checkout_()->history_of_models(folders_.models);
  has_whole_history_ = history.is_whole;
  for (auto& [path, bytes] : history.files) {
    const std::string name = model_name_in(path, bytes, folders_.placement);
    (*history_)[name].push_back(std::move(bytes));
  }
  for (const auto& [path, bytes] :
       checkout_()->history_of_models(folders_.seeds.path, is_seed_file).files) {
    const std::string name = seed_name(path, folders_.seeds, folders_.placement);
    if (auto source = past_seed_source(name, bytes))
      (*history_)[lower(name)].push_back(std::move(*source));
  }
}

std::optional<bool> SqlFilesBaseline::ever_had(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  load_history();
  if (history_->contains(lower(name))) return true;
  return has_whole_history_ ? std::optional(false) : std::nullopt;
}

std::optional<bool> SqlFilesBaseline::ever_declared(
    const Model& model, const std::function<bool(const Declaration&)>& matches) {
  if (model.kind == ModelKind::Seed) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const auto declares = [&](const std::string& text) {
    try {
      return matches(parse_header(decode_text(text), model.query.origin));
    } catch (const Error&) {
      return false;
    }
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

std::vector<ModelVersion> SqlFilesBaseline::versions_of(const std::string& text,
                                                        const std::string& file,
                                                        const Definitions* definitions,
                                                        const DefinitionList& typed) {
  std::vector<ModelVersion> versions;
  if (const auto then = try_to_read(text, file, definitions)) versions.push_back(then->version);
  if (typed.empty() || definitions == nullptr) return versions;
  Definitions as_typed = *definitions;
  for (const DefinitionPtr& value : typed) as_typed.set(value);
  if (const auto then = try_to_read(text, file, &as_typed)) versions.push_back(then->version);
  return versions;
}

std::optional<bool> SqlFilesBaseline::has_taken_in(const Model& model, const ModelVersion& version,
                                                   const std::optional<ModelVersion>& replaced,
                                                   const DefinitionList& typed) {
  if (!looks_after(model)) return std::nullopt;
  // The usual answer, which spares a walk through the history.
  if (const auto before = version_before(model); before && before->same_as(version)) return true;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const std::string> text;
  std::shared_ptr<const Definitions> definitions;
  std::vector<ModelVersion> versions;
  // A commit that has the replaced version rules out its own ancestors, and no others.
  std::set<std::string> waiting;
  std::set<std::string> ruled_out;
  for (size_t count = 0; const PastProject::Step* step = step_back(count); ++count) {
    const auto written = step->texts.find(lower(model.name));
    if (written != step->texts.end() || step->definitions != definitions) {
      if (written != step->texts.end()) text = written->second;
      definitions = step->definitions;
      versions = text ? versions_of(*text, model.query.origin, definitions.get(), typed)
                      : std::vector<ModelVersion>();
    }
    const auto has = [&](const ModelVersion& wanted) {
      return std::ranges::any_of(versions,
                                 [&](const ModelVersion& one) { return one.same_as(wanted); });
    };
    const bool counts = !ruled_out.contains(commits_[count].id);
    if (counts && has(version)) return true;
    if (count == 0) step_back(1);  // For HEAD's parents.
    waiting.erase(commits_[count].id);
    for (const std::string& parent : commits_[count].parents) {
      if (!counts || (replaced && has(*replaced))) ruled_out.insert(parent);
      waiting.insert(parent);
      if (ruled_out.contains(parent)) waiting.erase(parent);
    }
    if (waiting.empty()) break;
  }
  const bool is_whole = !steps_.empty() && !is_walk_cut_short_ && !checkout_()->is_shallow();
  return is_whole ? std::optional(false) : std::nullopt;
}

}  // namespace reble
