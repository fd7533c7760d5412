#include "project/sql_files/loader.h"

#include <format>

#include "project/sql_files/header.h"
#include "project/sql_files/sql_file.h"

namespace reble {
namespace {

// SQL could not tell the two apart, and most catalogs would make both.
void refuse_two_spellings(const std::vector<Model>& models, const std::string& default_space) {
  std::map<std::string, const Model*> first_in;
  for (const Model& model : models) {
    const std::string space = table_called(model.name, default_space).space;
    const Model& first = *first_in.try_emplace(lower(space), &model).first->second;
    if (const std::string other = table_called(first.name, default_space).space; other != space)
      throw Error(
          Exit::BadModel,
          std::format("{}:{} has the namespace {}, which {}:{} spells {}", model.query.origin,
                      model.name_line, space, first.query.origin, first.name_line, other),
          "spell it in one way");
  }
}

std::vector<Model> read_models(ModelReader& reader, const ProjectFolders& folders,
                               const Definitions& definitions) {
  std::vector<Model> models = reader.read_folder(folders.models, folders.root, definitions);
  for (Model& model : models) {
    const fs::path file = (folders.root / model.query.origin).lexically_normal();
    model.name = folders.placement.name_of(model.name, file.lexically_relative(folders.models));
  }
  models.append_range(read_seeds(folders.seeds, folders.placement, folders.root) |
                      std::views::as_rvalue);
  return models;
}

}  // namespace

Project project_of(std::vector<Model> models, TableNames names) {
  refuse_two_spellings(models, names.default_space());
  for (Model& model : models) {
    const TableName spelt = table_called(model.name, names.default_space());
    model.table = names.resolve({spelt.space, spelt.name});
    if (spelt.space == names.default_space()) model.name = spelt.name;
  }
  return {std::move(models), std::move(names)};
}

Project load_sql_project(ModelReader& reader, const ProjectFolders& folders, TableNames names,
                         const Definitions& definitions) {
  return project_of(read_models(reader, folders, definitions), std::move(names));
}

Project load_sql_layers(ModelReader& reader, const ProjectFolders& folders, TableNames names,
                        Definitions definitions) {
  for (const DefinitionPtr& model : definitions.all(Definition::Kind::Inline))
    definitions.remove_inline(model->space, model->name);
  std::vector<Model> models = read_models(reader, folders, definitions);
  for (Model& model : models) {
    if (model.kind == ModelKind::Inline) model.kind = ModelKind::Table;
  }
  return project_of(std::move(models), std::move(names));
}

Strings declared_names(const ProjectFolders& folders) {
  Strings names;
  for (const fs::path& file : find_sql_files(folders.models)) {
    try {
      names.push_back(
          folders.placement.name_of(parse_header(sql_text(read_sql_bytes(file), file), file).name,
                                    file.lexically_relative(folders.models)));
    } catch (const Error&) {
      continue;
    }
  }
  for (const fs::path& file : find_files(folders.seeds.path, is_seed_file)) {
    if (can_be_table_name(file.stem().string()))
      names.push_back(
          seed_name(file.lexically_relative(folders.seeds.path), folders.seeds, folders.placement));
  }
  return names;
}

}  // namespace reble
