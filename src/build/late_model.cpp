#include "build/late_model.h"

#include "build/warehouse_answers.h"
#include "project/placement.h"

namespace reble {
namespace {

void add_input(Model& model, const TableName& table) {
  if (!std::ranges::contains(model.inputs, table, &Input::table))
    model.inputs.push_back({{table.space, table.name}, table});
}

}  // namespace

Model rendered(const BuildSite& site, const BranchView& view, const Model& model) {
  WarehouseAnswers answers(site, view, &model);
  Model made = model.render(answers.asker());
  if (made.refusal) throw Error(*made.refusal);
  Model ready = model;
  ready.query = std::move(made.query);
  ready.step = std::move(made.step);
  ready.time = made.time;
  ready.facts.filters = made.facts.filters;
  answers.found.add(made.facts);
  ready.found = answers.found;
  answers.found.add_to(ready.facts);
  ready.inputs.clear();
  ready.own_spellings.clear();
  for (Input& input : resolve_inputs(made.facts, site.project().names())) {
    if (input.table == model.table) {
      ready.own_spellings.push_back(input.spelling);
    } else {
      ready.inputs.push_back(std::move(input));
    }
  }
  for (const Input& input : model.inputs) add_input(ready, input.table);
  for (const TableName& table : answers.tables) add_input(ready, table);
  return ready;
}

std::shared_ptr<const Model> as_built(const Model& model, const Provenance& build) {
  if (!model.render) return nullptr;
  std::vector<TableName> further;
  for (const std::string& name : build.inputs | std::views::keys) {
    if (const TableName table = table_called(name, "");
        !std::ranges::contains(model.inputs, table, &Input::table))
      further.push_back(table);
  }
  if (further.empty() && !build.found) return nullptr;
  const auto known = std::make_shared<Model>(model);
  for (const TableName& table : further) add_input(*known, table);
  known->found = build.found;
  if (build.found) build.found->add_to(known->facts);
  return known;
}

}  // namespace reble
