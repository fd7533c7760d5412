#include "branching/promote_plan.h"

#include <format>

#include "branching/anchors.h"
#include "branching/leaving.h"
#include "branching/lost_models.h"
#include "branching/new_descriptions.h"
#include "branching/rehearse.h"
#include "branching/unseen_work.h"
#include "publish/provenance.h"
#include "publish/refs.h"
#include "publish/restate.h"

namespace reble {
namespace {

void warn_of_other_writer(const Workspace& workspace, const BranchView& view, const Model& model) {
  const TableState base = view.base(model.table);
  if (rows_version(base) != 0 && !provenance_of(base) &&
      rows_version(base) != rows_version(view.anchored(model.table)))
    workspace.report.warn(
        std::format("{} replaces rows that another tool wrote since the branch began", model.name));
}

}  // namespace

Strings PromotePlan::drifted(bool written_only) const {
  Strings tables;
  for (const Drift& anchor : anchors) {
    if (anchor.moved && (anchor.written || !written_only)) tables.push_back(anchor.name());
  }
  return tables;
}

void refuse_unbuilt_readers(const Workspace& workspace, const BranchView& view) {
  ModelList readers = workspace.project().models();
  std::erase_if(readers, [&](const Model* model) {
    if (!reads_migrated_column(*model, view)) return true;
    const Reason staleness = check_staleness(workspace, view, *model);
    return !staleness.is_stale() || staleness.cause == Cause::NeverBuilt;
  });
  if (readers.empty()) return;
  throw Error(
      Exit::Blocked,
      std::format(
          "the branch migrates columns that {} may read, and lacks a successful run of them",
          join(names_of(readers))),
      "reble run, then review the diff");
}

PromotePlan judge_branch(const Workspace& workspace, const BranchView& view) {
  const BranchRecord& record = view.record();
  const Project& project = workspace.project();
  refuse_frozen_inputs(workspace, view);
  PromotePlan plan{.anchors = check_drift(workspace, view),
                   .needs_rebuild = record.repinned,
                   .rehearsal = rehearse_again(workspace, view.catalog().state(), record)};
  plan.needs_rebuild |= plan.rehearsal != record.rehearsal;
  for (const Drift& anchor : plan.anchors)
    plan.needs_rebuild |=
        anchor.moved && (!anchor.file.empty() || view.anchor_is_lost(anchor.table) ||
                         (view.has_built(anchor.table) &&
                          has_lost_footing(view.stored(anchor.table), view.base(anchor.table))));

  Strings problems;
  for (const TableName& table : removed_models(project, record)) {
    if (view.has_built(table))
      problems.push_back(short_name(workspace, table) + " (its file is gone)");
  }
  for (const TableName& table : record.departures.retired | std::views::keys) {
    if (project.find(table) != nullptr || is_declared_input(workspace, table))
      problems.push_back(table.name + " (it is no longer to be retired)");
  }
  for (const Model* model : project.models_of(record.scope)) {
    const auto& renamed = record.departures.renamed;
    if (renamed.contains(model->table)
            ? renamed.at(model->table) != model->moves_to || !view.has_built(model->table)
            : model->moves_to.has_value())
      problems.push_back(model->name + " (renamed)");
    Reason staleness = check_staleness(workspace, view, *model);
    const auto reads_unpublished = [&](const Model* parent) {
      return std::ranges::contains(plan.left_out, parent) && view.has_built(parent->table);
    };
    const bool orphaned = std::ranges::any_of(model->parents, reads_unpublished);
    if (orphaned && !staleness.is_stale()) staleness = {Cause::ParentLeftStale};

    if (staleness.is_stale() && record.deferred.contains(model->table) &&
        !differs_from(*model, view.anchored(model->table), workspace.git())) {
      plan.left_out.push_back(model);
      continue;
    }
    const bool ours_to_rebuild = plan.needs_rebuild && !orphaned && staleness.is_from_upstream();
    if (staleness.is_stale() && !ours_to_rebuild)
      problems.push_back(std::format("{} ({})", model->name, staleness.words()));
    plan.models.push_back(model);
  }
  if (!problems.empty()) {
    throw Error(Exit::Blocked,
                std::format("the branch lacks a successful run of {}", join(problems)),
                "reble run, then review the diff");
  }
  refuse_unseen_work(workspace, view, plan.models, record.transient);
  if (!plan.needs_rebuild) refuse_unbuilt_readers(workspace, view);
  return plan;
}

void warn_before_promote(const Workspace& workspace, const BranchView& view,
                         const PromotePlan& plan) {
  for (const Model* model : plan.models) warn_of_other_writer(workspace, view, *model);
  Strings edited;
  for (const Model* model : edited_models(workspace, view, &BranchView::base)) {
    const TablePtr table = view.catalog().table(model->table);
    const bool behind =
        table && is_superseded(table->metadata, model->version, view.record().base_ref);
    if (!behind && !view.record().scope.contains(model->table)) edited.push_back(model->name);
  }
  if (!view.record().transient) {
    for (const Model* model : newly_described(workspace, view))
      edited.push_back("the descriptions of " + model->name);
    edited.append_range(unrehearsed_revisions(workspace, view.record()));
    edited.append_range(describe_departures(workspace, pending_departures(workspace, view),
                                            view.record().departures));
  }
  if (!edited.empty())
    workspace.report.warn("edited but not run on this branch, so not promoted: " + join(edited));
}

}  // namespace reble
