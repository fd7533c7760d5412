#include "branching/breakage.h"

namespace reble {

std::vector<BrokenModel> find_broken_models(const Workspace& workspace, const Preview& preview) {
  std::map<TableName, std::set<std::string>> changed_by;
  BranchRecord migrated{.name = kMain};
  for (const auto& [name, table] : preview.tables) {
    migrated.rehearsal.tables[name].schema =
        table ? dump_json(to_json(table->metadata.current_schema())) : "";
    for (const StepPreview& step : preview.steps) {
      // A renamed table is listed under one of its names only.
      if (step.previewed &&
          (!table || std::ranges::contains(step.tables, name, &TableChanges::table)))
        changed_by[name].insert(step.version);
    }
  }
  ModelList reached;
  for (const Model* model : workspace.project().models()) {
    std::set<std::string> versions;
    for (const Input& input : model->inputs) {
      if (const auto found = changed_by.find(input.table); found != changed_by.end())
        versions.insert(found->second.begin(), found->second.end());
    }
    if (versions.empty()) continue;
    changed_by[model->table].merge(versions);
    reached.push_back(model);
  }
  if (reached.empty()) return {};

  Report unheard;
  const Workspace quiet{workspace.warehouse, workspace.engine, workspace.project,
                        workspace.git,       unheard,          workspace.settings};
  CatalogView catalog = workspace.look();
  const std::vector<BindFailure> already =
      bind_models(quiet, BranchView(catalog, {.name = kMain}), reached);
  std::vector<BrokenModel> broken;
  for (const auto& [model, error] : bind_models(quiet, BranchView(catalog, migrated), reached)) {
    const std::set<std::string>& versions = changed_by.at(model->table);
    if (!std::ranges::contains(already, model, &BindFailure::model))
      broken.push_back({model, error, {versions.begin(), versions.end()}});
  }
  return broken;
}

}  // namespace reble
