#include "project/project.h"

#include <format>
#include <set>

#include "base/error.h"

namespace reble {
namespace {

// DuckDB's default schema is "main", so there "main.t" and "t" are one name.
std::string engine_name(const Strings& parts) {
  return lower(join(parts.size() == 1 ? Strings{"main", parts[0]} : parts, "."));
}

[[noreturn]] void refuse_cycle(const Model* start, const std::map<const Model*, size_t>& waiting,
                               const std::string& default_space) {
  ModelList path{start};
  while (std::ranges::count(path, path.back()) < 2) {
    path.push_back(*std::ranges::find_if(
        path.back()->parents, [&](const Model* parent) { return waiting.at(parent) > 0; }));
  }
  path.erase(path.begin(), std::ranges::find(path, path.back()));
  const bool may_mean_input = path.size() == 2 && path[0]->name.contains('.');
  throw Error(Exit::BadModel,
              std::format("{}: the models form a cycle: {}",
                          path[0]->place_naming(path[1]->table.name), join(names_of(path), " -> ")),
              may_mean_input
                  ? std::format("a bare name means the model of that name; for the input, write "
                                "\"{}\".{}",
                                default_space, path[0]->table.name)
                  : "a model cannot read itself or its descendants; only the kinds append and "
                    "merge may read their own table");
}

void refuse_ambiguous_names(const Model& model, const TableNames& names) {
  for (const Strings& spelling : model.facts.tables) {
    if (spelling.size() > 1 || model.bare_names.contains(lower(spelling[0])) ||
        names.models_named(spelling[0]).size() < 2)
      continue;
    try {
      std::ignore = names.resolve(spelling);
    } catch (const Error& error) {
      throw Error(Exit::BadModel, error.what(), error.hint())
          .at(model.place_naming(spelling[0], true));
    }
  }
}

}  // namespace

std::vector<Input> resolve_inputs(const QueryFacts& facts, const TableNames& names,
                                  const std::map<std::string, TableName>& bare_names) {
  std::vector<Input> inputs;
  std::map<std::string, TableName> bound;
  for (const Strings& spelling : facts.tables) {
    const auto known =
        spelling.size() == 1 ? bare_names.find(lower(spelling[0])) : bare_names.end();
    const TableName table = known == bare_names.end() ? names.resolve(spelling) : known->second;
    const auto [earlier, is_new] = bound.try_emplace(engine_name(spelling), table);
    if (earlier->second != table) {
      throw Error(std::format("DuckDB cannot tell {} and {} apart in one query",
                              earlier->second.text(), table.text()));
    }
    const auto same = [&](const Input& input) {
      return same_name(join(input.spelling), join(spelling));
    };
    if (std::ranges::none_of(inputs, same)) inputs.push_back({spelling, table});
  }
  return inputs;
}

Project::Project(std::vector<Model> models, TableNames names)
    : models_(std::move(models)), names_(std::move(names)) {
  std::map<std::string, const Model*> by_name;
  for (Model& model : models_) {
    if (const auto [first, is_new] = by_name.try_emplace(lower(model.table.text()), &model);
        !is_new) {
      throw Error(
          Exit::BadModel,
          std::format("{}:{} and {}:{} both define the model {}", first->second->query.origin,
                      first->second->name_line, model.query.origin, model.name_line, model.name),
          "rename one; letter case does not tell models apart");
    }
    names_.add_model(model.table);
    if (model.kind == ModelKind::Inline) {
      inline_.push_back(&model);
    } else {
      by_table_[model.table] = &model;
    }
  }
  for (Model& model : models_) {
    model.spelling = {model.table.name};
    if (names_.models_named(model.table.name).size() > 1)
      model.spelling.insert(model.spelling.begin(), model.table.space);
    refuse_ambiguous_names(model, names_);
    try {
      model.inputs = resolve_inputs(model.facts, names_, model.bare_names);
    } catch (const Error& error) {
      throw error.at(model.query.origin);
    }
    if (model.kind == ModelKind::Append || model.kind == ModelKind::Merge) {
      std::erase_if(model.inputs, [&](const Input& input) {
        if (input.table == model.table) model.own_spellings.push_back(input.spelling);
        return input.table == model.table;
      });
    }
    for (const Input& input : model.inputs) {
      const auto parent = by_table_.find(input.table);
      if (parent == by_table_.end() || std::ranges::contains(model.parents, parent->second))
        continue;
      model.parents.push_back(parent->second);
      if (model.kind != ModelKind::Inline) parent->second->children.push_back(&model);
    }
  }
  sort();
  link_inline_models();
}

void Project::link_inline_models() {
  std::map<std::string, Model*> by_file;
  for (Model& model : models_) {
    if (model.kind == ModelKind::Inline) by_file[model.query.origin] = &model;
  }
  for (const Model* reader : ordered_) {
    for (const DefinitionPtr& used : reader->uses) {
      if (const auto model = by_file.find(used->file); model != by_file.end())
        model->second->children.push_back(reader);
    }
  }
}

void Project::sort() {
  std::map<const Model*, size_t> waiting;
  for (const Model& model : models_) {
    if (model.kind == ModelKind::Inline) continue;
    waiting[&model] = model.parents.size();
    if (model.parents.empty()) ordered_.push_back(&model);
  }
  for (size_t next = 0; next < ordered_.size(); ++next) {
    for (const Model* child : ordered_[next]->children) {
      if (--waiting[child] == 0) ordered_.push_back(child);
    }
  }
  for (const auto& [model, parents_left] : waiting) {
    if (parents_left > 0) refuse_cycle(model, waiting, names_.default_space());
  }
}

void Project::keep_in(const TableName& name, const TableName& table) {
  Model* renamed = by_table_[table] = by_table_.extract(name).mapped();
  renamed->moves_to = std::exchange(renamed->table, table);
  names_.exchange(name, table);
  for (Model& model : models_) {
    for (Input& input : model.inputs) {
      if (input.table == name || input.table == table)
        input.table = input.table == name ? table : name;
    }
  }
}

const Model* Project::find(const TableName& table) const {
  const auto found = by_table_.find(table);
  return found == by_table_.end() ? nullptr : found->second;
}

const Model* Project::find_inline(const TableName& table) const {
  const auto found = std::ranges::find(inline_, table, &Model::table);
  return found == inline_.end() ? nullptr : *found;
}

ModelList Project::with_inline_models() const {
  ModelList all = ordered_;
  all.append_range(inline_);
  return all;
}

std::vector<TableName> Project::tables() const {
  std::set<TableName> tables;
  for (const Model& model : models_) {
    if (model.kind != ModelKind::Inline) tables.insert(model.table);
    for (const Input& input : model.inputs) tables.insert(input.table);
  }
  return {tables.begin(), tables.end()};
}

ModelList Project::models_of(const std::set<TableName>& tables) const {
  ModelList models = ordered_;
  std::erase_if(models, [&](const Model* model) { return !tables.contains(model->table); });
  return models;
}

std::set<TableName> Project::outside_inputs(const std::set<TableName>& tables) const {
  std::set<TableName> inputs;
  for (const Model* model : models_of(tables)) {
    for (const Input& input : model->inputs) {
      if (!tables.contains(input.table)) inputs.insert(input.table);
    }
  }
  return inputs;
}

Strings names_of(const ModelList& models) {
  Strings names;
  for (const Model* model : models) names.push_back(model->name);
  return names;
}

}  // namespace reble
