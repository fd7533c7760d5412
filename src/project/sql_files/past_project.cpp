#include "project/sql_files/past_project.h"

#include <ranges>

#include "base/files.h"
#include "base/unicode.h"
#include "project/sql_files/definition_files.h"
#include "project/sql_files/header.h"

namespace reble {

std::string model_name_in(const std::string& path, std::string_view bytes,
                          const Placement& placement) {
  try {
    return lower(placement.name_of(parse_header(decode_text(bytes), path).name, path));
  } catch (const Error&) {
    return {};
  }
}

std::optional<std::string> past_seed_source(const std::string& name, std::string_view bytes) {
  try {
    return std::ssize(bytes) <= kMaxSeedBytes ? std::optional(seed_source(name, bytes))
                                              : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

PastProject::PastProject(const GitCheckout& checkout, const ProjectFolders& folders,
                         const PastContext& context)
    : checkout_(checkout), folders_(folders), context_(context) {}

PastProject::Step PastProject::move_to(const std::string& commit) {
  Step step;
  const std::array differ{take_models(commit, step), take_macros(commit), take_config(commit)};
  take_seeds(commit, step);
  if (std::exchange(commit_, commit).empty() || std::ranges::contains(differ, true)) {
    try {
      definitions_ = std::make_shared<const Definitions>(gather());
    } catch (const Error&) {
      definitions_ = nullptr;
    }
  }
  step.definitions = definitions_;
  return step;
}

bool PastProject::take_models(const std::string& commit, Step& step) {
  bool differs = false;
  for (auto& [path, bytes] :
       checkout_.changes_between(commit_, commit, folders_.models, is_model_file)) {
    // Another file may have taken the name over.
    if (const auto old = names_.extract(path)) step.texts.try_emplace(old.mapped(), nullptr);
    differs |= inline_models_.erase(path) > 0;
    if (!bytes) continue;
    const std::string file = (folders_.models / path).lexically_relative(folders_.root);
    if (const DefinitionPtr model = inline_model_in(*bytes, file, folders_)) {
      inline_models_[path] = model;
      differs = true;
    }
    names_[path] = model_name_in(path, *bytes, folders_.placement);
    step.texts[names_[path]] = std::make_shared<const std::string>(std::move(*bytes));
  }
  return differs;
}

void PastProject::take_seeds(const std::string& commit, Step& step) {
  for (const auto& [path, bytes] :
       checkout_.changes_between(commit_, commit, folders_.seeds.path, is_seed_file)) {
    const std::string name = seed_name(path, folders_.seeds, folders_.placement);
    auto& text = step.texts[lower(name)];
    if (auto source = bytes ? past_seed_source(name, *bytes) : std::nullopt)
      text = std::make_shared<const std::string>(std::move(*source));
  }
}

bool PastProject::take_macros(const std::string& commit) {
  const auto changes = checkout_.changes_between(commit_, commit, folders_.macros, is_model_file);
  for (const auto& [path, bytes] : changes) {
    try {
      macros_[path] =
          macros_in(bytes.value_or(""), (folders_.macros / path).lexically_relative(folders_.root));
    } catch (const Error&) {
      macros_[path] = std::nullopt;
    }
  }
  return !changes.empty();
}

bool PastProject::take_config(const std::string& commit) {
  const auto before = std::exchange(config_, checkout_.file_at(commit, context_.config_file));
  return before != config_;
}

Definitions PastProject::gather() const {
  using enum Definition::Kind;
  DefinitionList all(std::from_range, inline_models_ | std::views::values);
  for (const auto& [path, macros] : macros_) {
    if (!macros) throw Error(path + " cannot be read");
    all.append_range(*macros);
  }
  if (config_) all.append_range(context_.variables_in(*config_));
  Definitions past = gathered(all);
  if (!context_.today) return past;
  // What git does not look after has no past, so it is taken as it is.
  const Definitions& today = context_.today();
  if (!checkout_.tracked_path(folders_.macros)) {
    for (const auto kind : {Macro, TableMacro}) {
      for (const DefinitionPtr& macro : today.all(kind)) past.set(macro);
    }
  }
  const bool has_past = checkout_.tracked_path(context_.config_file).has_value();
  for (const DefinitionPtr& value : today.all(Variable)) {
    if (!past.find(Variable, value->name) &&
        (!has_past || value->supply != Definition::Supply::File))
      past.set(value);
  }
  return past;
}

}  // namespace reble
