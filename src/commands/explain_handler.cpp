#include <format>

#include "build/engine_choice.h"
#include "build/maintenance.h"
#include "build/situation.h"
#include "commands/handlers.h"

namespace reble {
namespace {

Json json_of_remark(const MaintenancePlan::Remark& remark) {
  return {{"place", remark.place},
          {"what", remark.words},
          {"advice", remark.advice.empty() ? Json() : Json(remark.advice)}};
}

void explain(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const std::string name = arguments.text("model");
  const TableName table = workspace.project().names().resolve_typed(name);
  const Model* model = workspace.project().find(table);
  if (model == nullptr)
    throw workspace.project().find_inline(table) != nullptr
        ? Error(std::format("{} is inline, and so has no table", name),
                "explain one of its readers")
        : Error(std::format("there is no model {}", name), "reble lineage shows them all");
  CatalogView catalog = workspace.look();
  const BranchView view(catalog, handlers::find_target(context, catalog, arguments, reply).record);
  MaintenancePlan plan;
  const char* mode = has_memory(model->kind) ? "step" : "full";
  if (model->kind == ModelKind::Seed) {
    plan.obstacle = {model->query.origin, "it is a seed"};
  } else if (!has_memory(model->kind)) {
    plan = plan_maintenance(workspace, view, *model);
    if (!plan.obstacle) mode = "incremental";
  }
  Json rules = Json::array();
  for (const MaintenancePlan::Remark& rule : plan.rules)
    rules.push_back({{"place", rule.place}, {"what", rule.words}});
  reply.data = {{"model", model->name},
                {"mode", mode},
                {"incremental", increment_use_names().at(
                                    static_cast<size_t>(workspace.increments.use_for(*model)))},
                {"is_small", values_at_stake(view, *model) <
                                 workspace.increments.least_values_on(
                                     engine_to_build(workspace.engine.options(), *model))},
                {"rules", rules},
                {"whole", plan.whole ? json_of_remark(*plan.whole) : Json()},
                {"obstacle", plan.obstacle ? json_of_remark(*plan.obstacle) : Json()}};
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Say how a model is kept up to date, or what prevents an increment",
      .job = job::kInspect,
      .example = "reble explain daily_revenue",
      .manual =
          "Reads no rows. Returns the mode that a change to all of its inputs allows "
          "(incremental, step or full), and rules[] with the place and the rule of each "
          "join, grouping, window and subquery. obstacle is what rules an increment out, "
          "and whole what would be computed over all rows; each has its place and advice "
          "on how to rewrite it. With incremental: auto, a model that is_small is built "
          "in full all the same.",
      .parameters = on_a_branch({{"model", "", Parameter::Type::Text, "The model's name.", true}}),
      .handler = explain};
}

}  // namespace reble
