#pragma once

#include "project/placement.h"
#include "project/project.h"
#include "project/sql_files/model_reader.h"

// The loader for a project of plain SQL files. It throws Error with Exit::BadModel, naming file and
// line.
namespace reble {

struct ProjectFolders {
  std::filesystem::path root;  // Files are named from here in messages.
  std::filesystem::path models;
  std::filesystem::path checks;
  SeedFolder seeds;
  Placement placement;
  std::filesystem::path macros;
};

Project load_sql_project(ModelReader& reader, const ProjectFolders& folders, TableNames names,
                         const Definitions& definitions);
// The same, but each inline model is read like a table of its own, for lineage.
Project load_sql_layers(ModelReader& reader, const ProjectFolders& folders, TableNames names,
                        Definitions definitions);
// Its second half: gives each model that was read its table.
Project project_of(std::vector<Model> models, TableNames names);

// Of the models and seeds, without parsing a query. A file whose header is broken is passed over.
Strings declared_names(const ProjectFolders& folders);

// Each is a query that returns bad rows.
std::vector<Check> load_check_files(const ProjectFolders& folders);

}  // namespace reble
