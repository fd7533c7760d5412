#include "branching/promote.h"

#include <format>

#include "base/ids.h"
#include "branching/anchors.h"
#include "branching/executor.h"
#include "publish/fast_forward.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

void rebuild(const Workspace& workspace, const BranchView& view, const Review& review,
             const RunIdentity& run) {
  // Main may have moved once more between the review and the new pins.
  refuse_superseded(workspace, view, review.models);
  for (const ModelResult& result : execute(workspace, view, {.models = review.models}, run)) {
    if (!result.error) continue;
    if (result.error->code() == Exit::Interrupted) throw Error(*result.error);
    throw Error(Exit::Blocked,
                std::format("the rebuild on the new {} failed: {}", view.record().base_ref,
                            result.error->what()),
                "nothing was published; mend the model, then run and promote again");
  }
}

void diff_afresh(const Workspace& workspace, const BranchView& view, const Review& review,
                 Promotion& promotion) {
  for (const Model* model : review.models) {
    if (!view.has_built(model->table)) continue;
    try {
      promotion.diffs.push_back(diff_branch_table(
          workspace, view, model->table, {.sample_limit = workspace.settings.max_rows_dumped}));
    } catch (const Error& error) {
      if (error.code() != Exit::Failure) throw;
      promotion.failed_diffs[model->table] = error.what();
      workspace.report.warn(std::format("no fresh diff of {}: {}", model->name(), error.what()));
    }
  }
}

// A branch made from another hands its tables on to that one.
void hand_to_parent(State& state, CatalogView& catalog, const BranchRecord& record,
                    const std::vector<Promotion::Entry>& tables) {
  if (state.find(record.base_ref) == nullptr) return;
  BranchRecord parent = *state.find(record.base_ref);
  for (const Promotion::Entry& entry : tables) {
    if (entry.status != "promoted") continue;
    parent.scope.insert(entry.table);
    parent.anchors.try_emplace(entry.table,
                               anchor_at(BranchView(catalog, parent).base(entry.table)));
  }
  state.put(parent);
}

std::vector<Promotion::Entry> publish(const Workspace& workspace, const BranchView& reviewed,
                                      const Review& review) {
  const BranchRecord& record = reviewed.record();
  std::vector<Promotion::Entry> tables;
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    tables.clear();
    CatalogView catalog = workspace.look();
    State state = catalog.state();
    const BranchView view(catalog, state.still_same(record));
    const auto refuse = [](const std::string& what) {
      return Error(Exit::Blocked, what,
                   "nothing was published; look at reble status, then promote again");
    };
    for (const Model* model : review.models) {
      const TableName& name = model->table;
      const TableState built = view.read(name);
      if (built.snapshot_id != reviewed.read(name).snapshot_id) {
        throw refuse(std::format("{} was written on the branch during the promote", name.text()));
      }
      if (base_token(view.base(name)) != view.anchor_token(name)) {
        throw refuse(std::format("drift: {} changed on {} during the promote", name.text(),
                                 record.base_ref));
      }
      if (const Staleness staleness = check_staleness(*model, view, workspace.git);
          staleness.stale()) {
        throw refuse(
            std::format("{} went stale during the promote ({})", model->name(), staleness.reason));
      }
      if (!view.has_built(name)) {
        tables.push_back({name, "up-to-date", view.base(name).snapshot_id});
        continue;
      }
      // For a table that another tool built, git knows which SQL this replaces.
      auto promoted = provenance_of(view.base(name));
      if (!promoted) promoted = last_promoted(built.table->metadata, record.base_ref);
      const auto replaced =
          promoted ? std::optional(promoted->version) : workspace.git.version_before(*model);
      tables.push_back({name, "promoted",
                        fast_forward(transaction, workspace.warehouse.storage, built,
                                     record.base_ref, replaced)});
    }
    for (const Model* model : review.left_out)
      tables.push_back({model->table, "skipped", std::nullopt, "left stale by --depth"});
    remove_refs(transaction, workspace.warehouse.catalog, record);
    hand_to_parent(state, catalog, record, tables);
    state.close(record, true);
    state.save(transaction);
  });
  return tables;
}

// The models that read what was published and were not rebuilt with it.
Strings find_left_stale(const Project& project, const std::vector<Promotion::Entry>& tables) {
  std::set<TableName> promoted;
  for (const Promotion::Entry& entry : tables) {
    if (entry.status == "promoted") promoted.insert(entry.table);
  }
  ModelList stale;
  for (const Model* model : project.models()) {
    const auto moved = [&](const Model* parent) {
      return promoted.contains(parent->table) || std::ranges::contains(stale, parent);
    };
    if (!promoted.contains(model->table) && std::ranges::any_of(model->parents, moved))
      stale.push_back(model);
  }
  return names_of(stale);
}

Promotion finish(const Workspace& workspace, const BranchView& view, const Review& review,
                 Promotion promotion) {
  promotion.tables = publish(workspace, view, review);
  promotion.left_stale = find_left_stale(workspace.project(), promotion.tables);
  if (!promotion.left_stale.empty()) {
    workspace.report.warn("left stale until the next reble run --refresh: " +
                          join(promotion.left_stale));
  }
  return promotion;
}

}  // namespace

Review review_for_promote(const Workspace& workspace, const BranchView& view,
                          const PromoteOptions& options) {
  Review review = review_branch(workspace, view);
  const Strings drifted = review.drifted(options.just_built);
  review.needs_rebuild |= !drifted.empty();
  if (review.needs_rebuild && options.fast_forward_only) {
    throw Error(Exit::Blocked,
                drifted.empty() ? "drift: an earlier promote moved the pins and did not finish"
                                : std::format("drift: {} changed on {} since the branch was built",
                                              join(drifted), view.record().base_ref),
                "without --ff-only, promote rebuilds on the new data and diffs again");
  }
  if (!options.just_built || review.needs_rebuild) warn_before_promote(workspace, view, review);
  return review;
}

Promotion promote(const Workspace& workspace, const BranchRecord& record,
                  const PromoteOptions& options) {
  CatalogView catalog = workspace.look();
  const BranchView view(catalog, catalog.state().still_open(record));
  const Review review = review_for_promote(workspace, view, options);
  if (!review.needs_rebuild) return finish(workspace, view, review, {});

  const RunIdentity run{random_hex(12), options.changeset};
  const BranchRecord repinned = repin(workspace, view.record(), run.run_id);
  CatalogView new_catalog = workspace.look();
  const BranchView new_view(new_catalog, repinned);
  rebuild(workspace, new_view, review, run);
  Promotion promotion;
  if (!options.just_built) diff_afresh(workspace, new_view, review, promotion);
  return finish(workspace, new_view, review, std::move(promotion));
}

}  // namespace reble
