#include "commands/dbt_config.h"

#include <format>

#include "base/version.h"

namespace reble {

std::optional<DbtSettings> read_dbt_settings(ConfigTree& tree, const fs::path& root) {
  const bool is_stated = std::ranges::any_of(
      tree.root().items(), [](const auto& entry) { return same_name(entry.key(), "dbt"); });
  DbtSettings settings{
      .folder = (root / tree.text("dbt.project_dir", ".") / "").lexically_normal().parent_path(),
      .target = tree.text("dbt.target"),
      .database = tree.text("dbt.database"),
      .views = tree.choice("dbt.views", {"table", "inline"})};
  for (const Json& selector : tree.get("dbt.exclude")) {
    if (!selector.is_string()) throw tree.invalid("dbt.exclude", "must be a list of selectors");
    settings.excluded.push_back(selector);
  }
  const bool is_there = fs::exists(settings.folder / kDbtProjectFile);
  if (is_stated && !is_there)
    throw tree.invalid(
        "dbt",
        std::format("is set, and there is no {}", (settings.folder / kDbtProjectFile).string()),
        "name its folder in dbt.project_dir");
  // A project of plain SQL may lie beside a dbt project, and then says where its models are.
  if (!is_there || (!is_stated && !tree.text("lineage.models_path").empty())) return std::nullopt;
  return settings;
}

std::shared_ptr<PythonHost> dbt_worker(PythonCommand command) {
  command.module = "reble._dbt.worker";
  command.extra = "dbt";
  command.dies_with_thread = false;  // Any thread may be the first to need it.
  return std::make_shared<PythonProcess>(std::move(command));
}

Json dbt_worker_settings(const Config& config, const Strings& variables) {
  const DbtSettings& dbt = config.dbt.value();
  return {{"version", kVersion},
          {"root", config.root.string()},
          {"folder", dbt.folder.string()},
          {"cache", (config.cache_folder() / "dbt").string()},
          {"catalog", config.catalog_name},
          {"namespace", config.branching.space},
          {"target", dbt.target},
          {"database", dbt.database},
          {"views", dbt.views},
          {"dialect", config.engine.dialect},
          {"engine_settings", config.engine.settings},
          {"vars", variables}};
}

}  // namespace reble
