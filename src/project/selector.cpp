#include "project/selector.h"

#include <fnmatch.h>

#include <format>

namespace reble {
namespace {

constexpr std::string_view kTagMark = "tag:";

bool is_tag(const std::string& selector) { return lower(selector).starts_with(kTagMark); }

bool fits_pattern(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

// A path may start at any folder: "staging", "models/staging/" and "staging/*.sql" all do.
bool lies_at(const Model& model, const std::string& given) {
  std::string path(trim(replace_all(given, "\\", "/"), "/"));
  if (path.starts_with("./")) path.erase(0, 2);
  const std::string file = "/" + model.query.origin;
  return fits_pattern("*/" + path + "/*", file) || fits_pattern("*/" + path, file) ||
         fits_pattern("*/" + path + ".sql", file);
}

const Model* model_named(const Project& project, const std::string& name) {
  if (name.contains('/') || name.ends_with(".sql") || is_seed_file(name) || is_tag(name))
    return nullptr;
  const TableName table = project.names().resolve_typed(name);
  return project.find(table) != nullptr ? project.find(table) : project.find_inline(table);
}

ModelList tagged(const Project& project, std::string_view tag) {
  ModelList found = project.with_inline_models();
  std::set<std::string> known;
  std::erase_if(found, [&](const Model* model) {
    known.insert_range(model->tags);
    return std::ranges::none_of(model->tags,
                                [&](const std::string& own) { return same_name(own, tag); });
  });
  if (!found.empty()) return found;
  throw Error(std::format("no model has the tag {}", tag),
              known.empty() ? "give models a line such as: -- tags: finance, daily"
                            : "the tags are " + join(known));
}

bool has_name_like(const Model& model, const std::string& pattern) {
  return fits_pattern(pattern, pattern.contains('.') ? model.table.text() : model.table.name);
}

ModelList matching(const Project& project, const std::string& text) {
  if (const Model* model = model_named(project, text)) return {model};
  if (is_tag(text)) return tagged(project, trim(std::string_view(text).substr(kTagMark.size())));
  const bool is_pattern = text.find_first_of("*?[") != std::string::npos;
  const bool is_path = !is_pattern || text.find_first_of("/\\") != std::string::npos ||
                       text.ends_with(".sql") || is_seed_file(text);
  ModelList found = project.with_inline_models();
  std::erase_if(found, [&](const Model* model) {
    return is_path ? !lies_at(*model, text) : !has_name_like(*model, text);
  });
  if (!found.empty()) return found;
  Strings known = names_of(project.models());
  if (known.size() > 12) {
    known.resize(12);
    known.emplace_back("…");
  }
  throw Error(is_pattern || text.contains('/') ? "no model matches " + text
                                               : "there is no model called " + text,
              "the models are " + join(known));
}

void add_relatives(ModelList waiting, ModelList Model::* relatives,
                   std::set<const Model*>& models) {
  std::set<const Model*> seen;
  while (!waiting.empty()) {
    const Model* model = waiting.back();
    waiting.pop_back();
    if (seen.insert(model).second) waiting.append_range(model->*relatives);
  }
  models.merge(seen);
}

}  // namespace

Selected select_models(const Project& project, const Strings& selectors) {
  Selected selected;
  for (const std::string& selector : selectors) {
    // A model's own name may have a + in it.
    const bool is_name = model_named(project, selector) != nullptr;
    const std::string text =
        is_name || trim(selector, "+").empty() ? selector : std::string(trim(selector, "+"));
    const ModelList models = matching(project, text);
    if (const Model* model = model_named(project, text)) selected.by_name.insert(model);
    selected.models.insert(models.begin(), models.end());
    if (!is_name && selector.starts_with('+'))
      add_relatives(models, &Model::parents, selected.models);
    if (!is_name && selector.ends_with('+'))
      add_relatives(models, &Model::children, selected.models);
  }
  for (const Model* model : project.inline_models()) {
    selected.by_name.erase(model);
    if (selected.models.erase(model) == 0) continue;
    selected.inline_models.push_back(model);
    selected.models.insert_range(model->children);
  }
  return selected;
}

}  // namespace reble
