#include "branching/blame.h"

#include <format>

#include "branching/breakage.h"

namespace reble {
namespace {

// A model answers for its own checks. Otherwise those do that would change what the check reads,
// and if it reads only what stays as it is, those that were built from that.
ModelList answering_for(const CheckResult& result, const ModelList& built) {
  const auto those = [&](const auto& answers) {
    return built | std::views::filter(answers) | std::ranges::to<ModelList>();
  };
  const bool is_file = result.check.kind >= Check::Kind::Query && !result.tables.empty();
  ModelList models =
      those([&](const Model* model) { return !is_file && model->name == result.model; });
  if (models.empty())
    models = those([&](const Model* model) { return result.tables.contains(model->table); });
  if (!models.empty()) return models;
  return those([&](const Model* model) {
    return std::ranges::any_of(
        model->inputs, [&](const Input& input) { return result.tables.contains(input.table); });
  });
}

Faults blame_for_checks(const CheckResults& results, const ModelList& built) {
  Faults certain;
  Faults first_joint;
  for (const CheckResult& result : results | std::views::filter(&CheckResult::blocks)) {
    // One that reads several tables may pass once another model is held back. Models' own checks
    // come first, parents first, and each of them holds back only one.
    const bool is_joint = result.tables.size() > 1;
    if (is_joint && !first_joint.empty()) continue;
    for (const Model* model : answering_for(result, built))
      (is_joint ? first_joint : certain).push_back({model, Fault::Cause::Check, reason_of(result)});
  }
  return certain.empty() ? first_joint : certain;
}

std::vector<BrokenModel> broken_without(const Workspace& workspace, const BranchView& view,
                                        const ModelList& built, Faults held) {
  add_descendants(workspace.project(), built, held);
  BranchRecord record = view.record();
  record.scope = changed_tables(view);
  for (const Fault& fault : held) record.scope.erase(fault.model->table);
  return models_broken_by(workspace, BranchView(view.catalog(), record), record.scope);
}

Faults blame_for_breakage(const Workspace& workspace, const BranchView& view,
                          const ModelList& built) {
  const std::vector<BrokenModel> broken = broken_without(workspace, view, built, {});
  if (broken.empty()) return {};
  const BrokenModel& reader = broken.front();
  Faults suspects;
  // Children first, since holding those back costs the least.
  for (const Model* model : built | std::views::reverse) {
    if (!std::ranges::contains(reader.causes, short_name(workspace, model->table))) continue;
    suspects.push_back({model, Fault::Cause::BreaksReader,
                        std::format("its new columns would break the published model {}: {}",
                                    reader.name, reader.reason)});
    if (!std::ranges::contains(broken_without(workspace, view, built, {suspects.back()}),
                               reader.name, &BrokenModel::name))
      return {suspects.back()};
  }
  return suspects;
}

}  // namespace

Faults blame(const Workspace& workspace, const BranchView& view, const Promotion& refused) {
  if (!refused.faults.empty()) return refused.faults;
  const ModelList built = workspace.project().models_of(changed_tables(view));
  return std::ranges::any_of(refused.checks, &CheckResult::blocks)
             ? blame_for_checks(refused.checks, built)
             : blame_for_breakage(workspace, view, built);
}

void add_descendants(const Project& project, const ModelList& models, Faults& faults) {
  std::map<const Model*, const Model*> culprit_of;
  for (const Fault& fault : faults) {
    if (fault.cause != Fault::Cause::Ancestor) culprit_of[fault.model] = fault.model;
  }
  for (const Model* model : project.models()) {
    const auto parent = std::ranges::find_if(
        model->parents, [&](const Model* candidate) { return culprit_of.contains(candidate); });
    if (parent == model->parents.end()) continue;
    const Model* culprit = culprit_of.try_emplace(model, culprit_of.at(*parent)).first->second;
    if (std::ranges::contains(models, model) &&
        !std::ranges::contains(faults, model, &Fault::model))
      faults.push_back({model, Fault::Cause::Ancestor, "it depends on " + culprit->name});
  }
}

std::string reason_of(const CheckResult& result) {
  if (!result.problem.empty())
    return std::format("{}: {} cannot be run", result.check.place, result.check.name);
  const std::string summary = result.summary();
  return summary.substr(0, summary.find('\n'));
}

}  // namespace reble
