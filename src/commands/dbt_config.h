#pragma once

#include "bridge/python_process.h"
#include "commands/config.h"

namespace reble {

inline constexpr const char* kDbtProjectFile = "dbt_project.yml";

// Empty for a project of plain SQL files.
std::optional<DbtSettings> read_dbt_settings(ConfigTree& tree, const fs::path& root);

std::shared_ptr<PythonHost> dbt_worker(PythonCommand command);
// `variables` are as they were typed after --vars.
Json dbt_worker_settings(const Config& config, const Strings& variables);

}  // namespace reble
