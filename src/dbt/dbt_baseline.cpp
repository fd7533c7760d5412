#include "dbt/dbt_baseline.h"

#include "base/ids.h"
#include "project/recorded_model.h"
#include "project/sql_files/model_reader.h"

namespace reble {
namespace {

constexpr size_t kIngredientDigits = 16;

bool may_be_model(const fs::path& file) {
  return is_model_file(file) || is_seed_file(file) || file.extension() == ".py";
}

std::string stem_of(const fs::path& file) { return lower(file.stem().string()); }

std::string bare_name(const std::string& name) { return lower(table_called(name, "").name); }

bool keeps_every_line(const std::string& committed, const std::string& now) {
  const Strings lines = split_list(now, "\n");
  auto next = lines.begin();
  return std::ranges::all_of(split_list(committed, "\n"), [&](const std::string& line) {
    next = std::find(next, lines.end(), line);
    if (next == lines.end()) return false;
    ++next;
    return true;
  });
}

}  // namespace

const std::optional<fs::path>& DbtBaseline::tracked(const std::string& file) {
  const auto [entry, is_new] = tracked_.try_emplace(file);
  if (is_new && checkout_() != nullptr) entry->second = checkout_()->tracked_path(root_ / file);
  return entry->second;
}

// As the worker makes it. Empty where the commit has no such file.
std::string DbtBaseline::digest_at(const std::string& commit, const std::string& file) {
  const auto [entry, is_new] = digests_.try_emplace({commit, file});
  if (const auto bytes = is_new ? checkout_()->file_at(commit, root_ / file) : std::nullopt)
    entry->second = sha256_hex(replace_all(*bytes, "\r", "")).substr(0, kIngredientDigits);
  return entry->second;
}

std::vector<fs::path> DbtBaseline::folders(const char* kind) {
  std::vector<fs::path> found;
  for (const std::string folder : project_().compilation().project().at(kind))
    found.push_back(root_ / folder);
  return found;
}

bool DbtBaseline::shows_edit(const Model& model) {
  const std::scoped_lock lock(mutex_);
  if (checkout_() == nullptr) return false;
  const auto& commit =
      branch_point_ ? *branch_point_ : branch_point_.emplace(checkout_()->branch_point());
  return commit && (model.has_typed_vars ||
                    std::ranges::any_of(model.version.ingredients, [&](const auto& file) {
                      return tracked(file.first) && digest_at(*commit, file.first) != file.second;
                    }));
}

std::optional<bool> DbtBaseline::is_committed(const Model& model) {
  const std::scoped_lock lock(mutex_);
  if (checkout_() == nullptr || !tracked(project_().settings().folder / "dbt_project.yml"))
    return std::nullopt;
  return !model.has_typed_vars && reads_clean_files(model) &&
         std::ranges::all_of(model.version.ingredients | std::views::keys, [&](const auto& file) {
           return !tracked(file) || is_clean(*tracked(file));
         });
}

// A reble.yml that was never committed changes nothing that was.
bool DbtBaseline::has_committed_settings() {
  if (GitBaseline::has_committed_settings()) return true;
  const std::scoped_lock lock(mutex_);
  return digest_at("HEAD", "reble.yml").empty();
}

Strings DbtBaseline::checks_lifted(const std::vector<const Model*>& /*models*/) {
  const std::vector<fs::path> test_folders = folders("test_folders");
  std::vector<fs::path> own_folders = folders("folders");
  own_folders.append_range(test_folders);
  const std::scoped_lock lock(mutex_);
  Strings files;
  for (const fs::path& folder : own_folders) {
    const auto& top = tracked(folder);
    for (const std::string& edited : top ? uncommitted() : Strings()) {
      const fs::path within = fs::path(edited).lexically_relative(*top);
      if (within.empty() || *within.begin() == ".." || !within.has_extension()) continue;
      const fs::path file = (folder / within).lexically_normal();
      const std::string committed = checkout_()->file_at("HEAD", file).value_or("");
      const bool has_tests =
          is_yaml_file(file) ? committed.contains("tests:") || committed.contains("freshness:")
                             : !committed.empty() && std::ranges::contains(test_folders, folder);
      const std::string now = fs::exists(file) ? read_file(file) : "";
      if (has_tests && !(is_yaml_file(file) && keeps_every_line(committed, now)))
        files.push_back(file.lexically_relative(root_));
    }
  }
  return files;
}

bool DbtBaseline::had_model(const std::string& name, Point point) {
  const std::vector<fs::path> own_folders = folders("folders");
  const std::scoped_lock lock(mutex_);
  const auto [names, is_new] = deleted_names_.try_emplace(point);
  for (const fs::path& folder : is_new ? own_folders : std::vector<fs::path>()) {
    for (const auto& file : files_at(point, folder, may_be_model))
      names->second.insert(stem_of(file.path));
  }
  for (const fs::path& folder : is_new ? own_folders : std::vector<fs::path>()) {
    for (const fs::path& file : find_files(folder, may_be_model))
      names->second.erase(stem_of(file));
  }
  return names->second.contains(bare_name(name));
}

// A table may have another name than its file, so git can never tell that it had none.
std::optional<bool> DbtBaseline::ever_had(const std::string& name) {
  const std::vector<fs::path> own_folders = folders("folders");
  const std::scoped_lock lock(mutex_);
  if (!past_names_ && checkout_() != nullptr) {
    past_names_.emplace();
    for (const fs::path& folder : own_folders) {
      for (const auto& file : checkout_()->history_of_models(folder, may_be_model).files)
        past_names_->insert(stem_of(file.path));
    }
  }
  return past_names_ && past_names_->contains(bare_name(name)) ? std::optional(true) : std::nullopt;
}

// A commit that has the replaced content rules out its own ancestors, and no others.
bool DbtBaseline::has_content(const std::string& file, const std::string& wanted,
                              const std::string& replaced) {
  if (digest_at("HEAD", file) == wanted) return true;
  if (!commits_) commits_ = checkout_()->commits();
  std::set<std::string> ruled_out;
  for (const auto& [id, parents] : *commits_) {
    const std::string digest = ruled_out.contains(id) ? replaced : digest_at(id, file);
    if (digest == wanted) return true;
    if (!replaced.empty() && digest == replaced) ruled_out.insert_range(parents);
  }
  return false;
}

std::optional<bool> DbtBaseline::has_taken_in(const Model& model, const ModelVersion& version,
                                              const std::optional<ModelVersion>& replaced,
                                              const DefinitionList& /*typed*/) {
  const std::scoped_lock lock(mutex_);
  std::optional<bool> is_taken_in;
  for (const auto& [file, digest] : version.ingredients) {
    const std::string before = replaced ? property(replaced->ingredients, file) : "";
    if (digest == before || !tracked(file)) continue;
    if (property(model.version.ingredients, file) != digest && !has_content(file, digest, before))
      return checkout_()->is_shallow() ? std::nullopt : std::optional(false);
    is_taken_in = true;
  }
  return is_taken_in;
}

std::optional<Model> DbtBaseline::read_earlier(std::string_view sql, const std::string& /*name*/) {
  const RecordedModel recorded = read_recorded(sql, {});
  std::optional<Model> model = project_().reader().read_record(recorded.text);
  if (model) model->uses = recorded.definitions.all(Definition::Kind::Inline);
  return model;
}

}  // namespace reble
