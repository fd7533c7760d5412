#include "branching/step_orders.h"

#include <format>

#include "project/selector.h"

namespace reble {
namespace {

// The by_time models among the selected ones and their descendants.
ModelList models_to_restate(const Project& project, const Selection& selection) {
  std::set<const Model*> reached = select_models(project, selection.models).models;
  ModelList found;
  for (const Model* model : project.models()) {
    const auto is_reached = [&](const Model* parent) { return reached.contains(parent); };
    if (selection.models.empty() || std::ranges::any_of(model->parents, is_reached))
      reached.insert(model);
    if (model->time && reached.contains(model)) found.push_back(model);
  }
  if (found.empty())
    throw Error(Exit::Usage, "--restate is for models of the kind by_time, and reaches none",
                "name one with --models");
  return found;
}

}  // namespace

std::map<TableName, StepOrder> orders_in(const Project& project, const Selection& selection) {
  std::map<TableName, StepOrder> orders;
  const Selected afresh = select_models(project, selection.full_refresh);
  for (const Model* model : afresh.models) {
    if (!afresh.by_name.contains(model))
      throw Error(Exit::Usage,
                  std::format("--full-refresh would reach {}, which it does not name", model->name),
                  "it discards rows for good, so it takes names, and no pattern, folder or +");
    if (model->step && model->step->keeps_rows)
      throw Error(Exit::Usage, std::format("{} has full_refresh: false", model->name),
                  "remove that from its config first");
    orders[model->table].afresh = true;
  }
  if (!selection.restate) return orders;
  for (const Model* model : models_to_restate(project, selection))
    orders[model->table].restated = {*selection.restate};
  return orders;
}

}  // namespace reble
