#include "project/sql_files/loader.h"

namespace reble {

Project project_of(std::vector<Model> models, TableNames names) {
  for (Model& model : models) model.table = names.resolve({model.name});
  return {std::move(models), std::move(names)};
}

Project load_sql_project(ModelReader& reader, const ProjectFolders& folders, TableNames names) {
  return project_of(reader.read_folder(folders.models, folders.root), std::move(names));
}

}  // namespace reble
