#include "branching/scope.h"

#include <format>

#include "base/spelling.h"
#include "branching/inline_models.h"
#include "branching/leaving.h"
#include "branching/lost_models.h"
#include "branching/new_descriptions.h"
#include "branching/other_projects.h"
#include "branching/renaming.h"
#include "branching/step_orders.h"
#include "build/binding.h"
#include "build/describe.h"
#include "project/selector.h"

namespace reble {
namespace {

class Planner {
 public:
  Planner(const Workspace& workspace, const BranchView& view, const Selection& selection)
      : workspace_(workspace),
        project_(workspace.project()),
        view_(view),
        selection_(selection),
        selectors_(selection.models),
        deleted_(take_deleted_models(workspace, selectors_)),
        selected_(select_models(project_, selectors_)),
        excluded_(select_models(project_, selection.excluded).models) {}

  Scope plan() {
    refuse_frozen_inputs(workspace_, view_);
    scope_.keep_going = selection_.keep_going;
    scope_.demand.minds_time = selection_.refresh || selection_.only;
    // Only a name says that replaced SQL is meant to come back; a pattern does not.
    for (const Model* model : selected_.by_name)
      scope_.named[model->table] = base_fingerprint(view_, model->table);
    scope_.orders = orders_in(project_, selection_);
    for (const Model* model : project_.models()) place(*model);
    if (!selection_.keep_going) refuse_unrunnable();
    for (const Model* model : scope_.models) {
      // Even a branch would add its ref and its columns to their table.
      if (const auto trespass = find_trespass(workspace_, view_, *model)) throw Error(*trespass);
      refuse_leaving_memory(workspace_, view_, *model);
    }
    std::set<TableName> built = scope_.tables();
    plan_departures(built);
    scope_.pinned = project_.outside_inputs(built);
    std::erase_if(scope_.pinned,
                  [&](const TableName& table) { return view_.record().scope.contains(table); });
    for (const Model* model : scope_.models) check_inputs_exist(*model, built);
    if (!selection_.keep_going) refuse_plans();
    return scope_;
  }

 private:
  void plan_departures(const std::set<TableName>& built) {
    scope_.departures = {plan_retirements(workspace_, view_, deleted_,
                                          !selection_.picks_models() && !selection_.refresh),
                         plan_renames(project_, view_.record(), built)};
    for (const auto& [from, to] : scope_.departures.renamed) {
      if (const std::string why = obstacle_to_rename(workspace_, from, to); !why.empty())
        throw cannot_rename(from, to, why);
    }
  }

  [[nodiscard]] bool is_newly_renamed(const Model& model) const {
    const auto& renamed = view_.record().departures.renamed;
    return model.moves_to &&
           !(renamed.contains(model.table) && renamed.at(model.table) == model.moves_to &&
             view_.has_built(model.table));
  }

  // Parents come first, so their distances from where the change starts are known.
  void place(const Model& model) {
    const Reason staleness = check_staleness(workspace_, view_, model);
    if (selection_.keep_sql && !is_left_out(model) &&
        (staleness.is_edit() || model.moves_to || holds_foreign_rows(workspace_, view_, model) ||
         find_trespass(workspace_, view_, model))) {
      scope_.left_out.push_back(&model);
      return;
    }
    std::optional<int64_t> distance;
    for (const Model* parent : model.parents) {
      const auto known = distances_.find(parent);
      if (known != distances_.end())
        distance = std::min(distance.value_or(INT64_MAX), known->second + 1);
    }
    const bool is_start = starts_change(model, staleness);
    if (is_start || (!distance && is_unfinished(model, staleness))) distance = 0;
    const bool is_described = note_descriptions(model);
    if (!distance) {
      if (is_described) place_for_descriptions(model, staleness);
      return;
    }
    distances_[&model] = *distance;
    // Built from one new parent and one stale one, it would hold rows that no version gives.
    const auto deferred = [&](const Model* parent) {
      return std::ranges::contains(scope_.stale_by_depth, parent);
    };
    const auto holds_it_up = [&](const Model* parent) {
      return deferred(parent) && (!is_start || rows_version(view_.read(parent->table)) == 0);
    };
    if (is_left_out(model) || *distance > selection_.depth.value_or(INT64_MAX) ||
        std::ranges::any_of(model.parents, holds_it_up)) {
      scope_.stale_by_depth.push_back(&model);
      return;
    }
    scope_.models.push_back(&model);
    (is_start ? scope_.edited : scope_.downstream).push_back(&model);
    if (const auto reason = reason_to_insist(model)) scope_.insisted_on[&model] = *reason;
  }

  [[nodiscard]] bool is_left_out(const Model& model) const {
    return excluded_.contains(&model) ||
           (selection_.only && !selection_.only->contains(model.name));
  }

  // Returns whether a build of it would change them.
  bool note_descriptions(const Model& model) {
    if (selection_.keep_sql || !has_other_descriptions(view_, model)) return false;
    if (!selected_.by_name.contains(&model) &&
        has_outdated_descriptions(workspace_, view_, model)) {
      workspace_.report.warn(std::format(
          "{0} keeps its descriptions of {1}, since this checkout's are older or were reverted; "
          "update the checkout, or, to publish them on purpose: reble run --models {1}",
          view_.record().base_ref, model.name));
      return false;
    }
    scope_.descriptions[&model] = descriptions_in(model, workspace_.actor.author);
    return true;
  }

  // It gets no distance, so its readers do not follow.
  void place_for_descriptions(const Model& model, const Reason& staleness) {
    const bool keeps_rows =
        !staleness.is_stale() || (staleness.is_from_upstream() && !view_.has_built(model.table));
    if (!keeps_rows || !selection_.models.empty() || is_left_out(model)) return;
    check_described_columns(model, view_.read(model.table).schema().fields);
    scope_.models.push_back(&model);
    scope_.edited.push_back(&model);
    scope_.only_described.insert(&model);
  }

  [[nodiscard]] bool starts_change(const Model& model, const Reason& staleness) const {
    if (scope_.orders.contains(model.table)) return true;
    if (selection_.only && !selection_.only->contains(model.name)) return false;
    if (selection_.only && !selection_.refresh) return true;
    if (!selection_.models.empty())
      return selected_.models.contains(&model) || was_built_from(view_, model, deleted_);
    if (is_newly_renamed(model)) return true;
    if (selection_.refresh) return staleness.is_due_for_refresh();
    return selection_.force || staleness.is_edit() ||
           staleness.cause == Cause::CheckoutFileChanged ||
           (staleness.is_stale() &&
            (reads_migrated_column(model, view_) || was_published_inline(view_, model)));
  }

  // What an earlier run on this branch took on and did not get to, or could not yet know of.
  [[nodiscard]] bool is_unfinished(const Model& model, const Reason& staleness) const {
    if (selection_.picks_models() || !staleness.is_stale()) return false;
    return view_.record().deferred.contains(model.table) ? !selection_.depth
                                                         : is_owed(model, view_);
  }

  [[nodiscard]] std::optional<Reason> reason_to_insist(const Model& model) const {
    if (selection_.force) return Reason{Cause::Forced};
    if (is_newly_renamed(model)) return Reason{Cause::Renamed, model.table.name};
    // A bare name follows its table to another namespace, and the build must record where it led.
    for (const Model* parent : model.parents) {
      if (is_newly_renamed(*parent) && std::ranges::contains(scope_.models, parent))
        return Reason{Cause::Renamed, parent->table.name};
    }
    // Naming a model puts it on the branch, to be diffed. Main has no such need.
    const bool on_branch = view_.record().name != view_.record().base_ref;
    if (on_branch && selected_.models.contains(&model) && !view_.has_built(model.table))
      return Reason{Cause::Named};
    return std::nullopt;
  }

  // All at once, so that one --exclude gets past them.
  void refuse_unrunnable() const {
    ModelList refused = scope_.models;
    std::erase_if(refused, [](const Model* model) { return !model->refusal; });
    if (refused.empty()) return;
    if (!refused.front()->is_from_dbt()) throw Error(*refused.front()->refusal);
    Strings lines;
    for (const Model* model : refused) lines.emplace_back(model->refusal->what());
    throw Error(
        Exit::BadModel, join(lines, "\n"),
        std::format("nothing was written; mend {0}, or leave {0} out with --exclude {1}, or "
                    "for good under dbt.exclude in reble.yml",
                    refused.size() == 1 ? "it" : "them", join(names_of(refused), " ")));
  }

  // Before any write. The builder refuses the same, for a run that goes on past a failure.
  void refuse_plans() const {
    for (const Model* model : scope_.models) {
      const BuildPlan plan =
          decide(*model, observe(workspace_, view_, *model), scope_.demand_of(*model));
      if (plan.refusal) throw refusal_of(*model, *plan.refusal);
    }
  }

  void check_inputs_exist(const Model& model, const std::set<TableName>& built) const {
    // Its view is no table, and the refusal says what is wrong.
    if (model.refusal && !model.is_from_dbt()) return;
    for (const auto& [spelling, table] : model.inputs) {
      if (built.contains(table)) continue;
      const TableState input = view_.read(table);
      const bool is_model = project_.find(table) != nullptr;
      const bool unbuilt =
          is_model &&
          check_staleness(workspace_, view_, *project_.find(table)).cause == Cause::NeverBuilt;
      if ((input.table && !unbuilt) || (model.render && !is_model)) continue;
      // It then fails by itself, and the other models are still published.
      if (!is_model && selection_.keep_going && view_.record().name == view_.record().base_ref)
        continue;
      throw Error(
          std::format(
              "{}: {} {}", model.place_naming(spelling.back()), table.text(),
              is_model ? "has never been built" : "is neither a model nor a table in the catalog"),
          is_model ? hint_for_unbuilt(model, table) : hint_for_unknown(model, table, spelling));
    }
  }

  [[nodiscard]] std::string hint_for_unbuilt(const Model& reader, const TableName& table) const {
    return selection_.only ? "select its parents too: reble run --select +" + reader.name
                           : "build it too: reble run --models " + short_name(workspace_, table);
  }

  [[nodiscard]] std::string hint_for_unknown(const Model& reader, const TableName& table,
                                             const Strings& spelling) const {
    std::string loading =
        std::format("check the name, or create it: reble load {} FILE", join(spelling, "."));
    // dbt has checked the name against its sources.
    if (reader.is_from_dbt()) return loading;
    std::vector<TableName> known = workspace_.warehouse.catalog.list_around(table.space).tables;
    for (const Model* model : project_.models()) known.push_back(model->table);
    const auto edits = [&](const TableName& other) {
      return edits_between(lower(table.text()), lower(other.text()));
    };
    const auto nearest = std::ranges::min_element(known, {}, edits);
    if (spelling.size() > 1 && project_.names().models_named(table.name).size() == 1)
      return std::format("did you mean {}?", project_.names().resolve({table.name}).text());
    if (nearest != known.end() && edits(*nearest) <= 2 &&
        is_near_miss(lower(table.name), lower(nearest->name)))
      return std::format("did you mean {}?", short_name(workspace_, *nearest));
    return loading;
  }

  const Workspace& workspace_;
  const Project& project_;
  const BranchView& view_;
  const Selection& selection_;
  Strings selectors_;
  std::vector<TablePtr> deleted_;  // Those that were named.
  Selected selected_;
  std::set<const Model*> excluded_;
  std::map<const Model*, int64_t> distances_;
  Scope scope_;
};

}  // namespace

std::set<TableName> Scope::tables() const {
  std::set<TableName> names;
  for (const Model* model : models) names.insert(model->table);
  return names;
}

Scope plan_scope(const Workspace& workspace, const BranchView& view, const Selection& selection) {
  return Planner(workspace, view, selection).plan();
}

}  // namespace reble
