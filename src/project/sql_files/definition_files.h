#pragma once

#include "project/sql_files/loader.h"
#include "query/definitions.h"

// Finds the macros and inline models of a project's files, without the engine. It throws Error with
// Exit::BadModel, naming file and line.
namespace reble {

// `file` is the path from the project's folder.
DefinitionList macros_in(std::string_view bytes, const std::string& file);
// Null for any other model, and for a file whose header cannot be read.
DefinitionPtr inline_model_in(std::string_view bytes, const std::string& file,
                              const ProjectFolders& folders);

// Refuses two of one name.
Definitions gathered(const DefinitionList& definitions);

struct DefinitionFiles {
  DefinitionList definitions;
  bool mention_variables = false;  // Whether any model or macro may read one.
};

DefinitionFiles read_definition_files(const ProjectFolders& folders);

}  // namespace reble
