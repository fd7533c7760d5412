#include "branching/promote.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "branching/anchors.h"
#include "branching/claim.h"
#include "branching/gate.h"
#include "branching/publish_branch.h"
#include "branching/rehearse.h"
#include "branching/unseen_work.h"
#include "build/executor.h"
#include "publish/journal.h"
#include "publish/promote_log.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

using Published = Promotion::Status;

void rebuild_on_new_pins(const Workspace& workspace, const BranchView& view,
                         const PromotePlan& plan, const RunIdentity& run) {
  // Main may have moved once more between the plan and the new pins.
  refuse_unseen_work(workspace, view, plan.models, view.record().transient);
  const BuildOrder order{.models = plan.models,
                         .demand = {.keeps_engine = !workspace.engine.options().chosen}};
  for (const ModelResult& result :
       execute(workspace, view, order, run, workspace.settings.parallel_models)) {
    if (!result.error) continue;
    if (result.error->code() == Exit::Interrupted) throw Error(*result.error);
    const Error error(Exit::Blocked,
                      std::format("the rebuild on the new {} failed: {}", view.record().base_ref,
                                  result.error->what()),
                      "mend the model, then run and promote again");
    if (!view.record().transient) throw Unpublished(error);
    throw Refusal(error, {.faults = {failed_build(*result.model, *result.error)}});
  }
}

// The models that read what was published and were not rebuilt with it.
Strings find_left_stale(const Project& project, const std::vector<Promotion::Entry>& tables) {
  std::set<TableName> promoted;
  std::set<TableName> current;
  for (const Promotion::Entry& entry : tables) {
    if (entry.status == Published::Promoted || entry.status == Published::Resumed)
      promoted.insert(entry.table);
    if (entry.status != Published::Skipped) current.insert(entry.table);
  }
  ModelList stale;
  for (const Model* model : project.models()) {
    const auto moved = [&](const Model* parent) {
      return promoted.contains(parent->table) || std::ranges::contains(stale, parent);
    };
    if (!current.contains(model->table) && std::ranges::any_of(model->parents, moved))
      stale.push_back(model);
  }
  return names_of(stale);
}

class Promoter {
 public:
  Promoter(const Workspace& workspace, const PromoteOptions& options, const Lease& lease)
      : workspace_(workspace), options_(options), lease_(lease), migrations_(workspace.migrator) {}

  Promotion promote(const BranchRecord& known) {
    const State state = workspace_.load_state();
    const BranchRecord& record = state.still_open(known);
    if (record.journal.is_aborting)
      abort_journal(workspace_.warehouse, workspace_.settings.space, record, lease_);
    if (record.journal.is_open() && !record.journal.is_aborting) {
      resumed_ = published_tables(workspace_.warehouse.catalog, record);
      note_journal(state, record, promotion_);
      outcome_ = finish_journal(workspace_.warehouse, workspace_.settings.space, record, lease_,
                                migrations_);
      if (outcome_.obstacle.empty()) return finish({});
    }
    finish_other_promotes(workspace_, record, lease_);
    // A table that moves once others are published is rebuilt, since main must not stay half done.
    for (int round = 1;; ++round) {
      // Drafted again on tables that have a part of it, a revision would be applied twice.
      if (outcome_.migrations_have_begun) throw Error(Exit::Blocked, outcome_.obstacle);
      const PromotePlan plan = build_and_publish(record);
      if (outcome_.obstacle.empty()) return finish(plan);
      if (!outcome_.has_begun()) throw nothing_published(outcome_.obstacle);
      if (round == kMaxRounds)
        throw Error(Exit::Blocked, outcome_.obstacle,
                    "stop whatever writes to it, then promote again");
    }
  }

 private:
  static constexpr int kMaxRounds = 3;

  PromotePlan build_and_publish(const BranchRecord& record) {
    CatalogView catalog = workspace_.look();
    const BranchView view(catalog, catalog.state().still_open(record));
    PromotePlan plan = plan_promote(workspace_, view, options_);
    const RunIdentity run = workspace_.identity_of(random_hex(12), options_.changeset, &lease_);
    if (!plan.needs_rebuild) {
      publish_and_note(view, plan, run);
      return plan;
    }
    const BranchRecord repinned = repin(workspace_, view.record(), plan.rehearsal, run.run_id);
    CatalogView new_catalog = workspace_.look_at(repinned);
    const BranchView new_view(new_catalog, repinned);
    rebuild_on_new_pins(workspace_, new_view, plan, run);
    publish_and_note(new_view, plan, run);
    return plan;
  }

  void publish_and_note(const BranchView& view, const PromotePlan& plan, const RunIdentity& run) {
    pass_gate(workspace_, view, plan, options_, promotion_);
    for (const Model* model : plan.models)
      base_heads_[model->table] = view.base(model->table).snapshot_id;
    outcome_ = publish_branch(workspace_, view, plan, run, migrations_, promotion_);
  }

  Promotion finish(const PromotePlan& plan) {
    const auto add_published = [&](const TableName& table, SnapshotId head) {
      promotion_.tables.push_back(
          {table, std::ranges::contains(resumed_, table) ? Published::Resumed : Published::Promoted,
           head});
    };
    for (const Model* model : plan.models) {
      if (const auto published = outcome_.heads.extract(model->table)) {
        add_published(model->table, published.mapped());
      } else {
        promotion_.tables.push_back(
            {model->table, Published::UpToDate, base_heads_.at(model->table)});
      }
    }
    for (const auto& [table, head] : outcome_.heads) add_published(table, head);
    for (const Model* model : plan.left_out)
      promotion_.tables.push_back(
          {model->table, Published::Skipped, std::nullopt, "left stale by --depth or --exclude"});
    promotion_.left_stale = find_left_stale(workspace_.project(), promotion_.tables);
    std::erase_if(promotion_.left_stale, [&](const std::string& name) {
      return std::ranges::any_of(
          promotion_.departures.renamed | std::views::values,
          [&](const TableName& table) { return is_name_of(workspace_, name, table); });
    });
    if (!promotion_.left_stale.empty())
      workspace_.report.warn("left stale until the next reble run --refresh: " +
                             join(promotion_.left_stale));
    return std::move(promotion_);
  }

  const Workspace& workspace_;
  const PromoteOptions& options_;
  const Lease& lease_;
  BatchCommitter migrations_;
  std::vector<TableName> resumed_;
  std::map<TableName, SnapshotId> base_heads_;
  JournalOutcome outcome_;
  Promotion promotion_;
};

// What a failure must add where it came after the journal was stored.
std::string unfinished_hint(const Workspace& workspace, const BranchRecord& known) {
  const std::string ways_out = std::format(
      "reble promote --branch {} finishes it, and with --abort takes it back", known.name);
  try {
    const Uninterruptible reporting;
    const State state = workspace.load_state();
    const BranchRecord* record = state.find(known.name);
    if (record == nullptr || !record->journal.is_open()) return {};
    return std::format("{} of {} are published so far; {}",
                       published_tables(workspace.warehouse.catalog, *record).size(),
                       counted(record->journal.table_count(), "table"), ways_out);
  } catch (const Error&) {
    return "some tables may be published; " + ways_out;
  }
}

PromotePlan plan_with_drift(const Workspace& workspace, const BranchView& view,
                            const PromoteOptions& options) {
  PromotePlan plan = judge_branch(workspace, view);
  const Strings drifted = plan.drifted(options.just_built);
  plan.needs_rebuild |= !drifted.empty();
  if (plan.needs_rebuild && options.fast_forward_only) {
    throw Error(Exit::Blocked,
                drifted.empty() ? "drift: an earlier promote moved the pins and did not finish, or "
                                  "a revision was applied meanwhile"
                                : std::format("drift: {} changed on {} since the branch was built",
                                              join(drifted), view.record().base_ref),
                "without --ff-only, promote rebuilds on the new data and diffs again");
  }
  return plan;
}

}  // namespace

PromotePlan plan_promote(const Workspace& workspace, const BranchView& view,
                         const PromoteOptions& options) {
  PromotePlan plan = plan_with_drift(workspace, view, options);
  if (!options.just_built || plan.needs_rebuild) warn_before_promote(workspace, view, plan);
  return plan;
}

Promotion promote(const Workspace& workspace, const BranchRecord& record,
                  const PromoteOptions& options) {
  const Strings names = promote_lease_names(record);
  // One that is refused writes nothing, not even a lease; unless a rival's work may be the reason.
  if (!options.just_built && !record.journal.is_open()) {
    CatalogView catalog = workspace.look_at(record);
    const BranchRecord* now = catalog.state().find(record.name);
    if (now != nullptr && *now == record && !Lease::is_taken(catalog.state().table(), names))
      plan_with_drift(workspace, BranchView(catalog, record), options);
  }
  const auto lease = take_lease(workspace, names);
  if (const State state = workspace.load_state();
      state.find(record.name) == nullptr && state.was_promoted({}, record.name))
    return {};
  try {
    return Promoter(workspace, options, *lease).promote(record);
  } catch (const Error& error) {
    const std::string hint =
        workspace.warehouse.catalog.is_exact() && record.departures.renamed.empty()
            ? ""
            : unfinished_hint(workspace, record);
    if (hint.empty()) throw;
    throw Error(error.code(), error.what(), hint);
  }
}

Promotion abort_promote(const Workspace& workspace, const BranchRecord& record) {
  if (!record.journal.is_open()) {
    workspace.report.warn(std::format("no promote of {} is under way", record.name));
    return {};
  }
  const auto lease = take_lease(workspace, promote_lease_names(record));
  const BranchRecord now = workspace.load_state().still_open(record);
  BatchCommitter migrations(workspace.migrator);
  if (const std::string& batch = now.journal.migrations;
      !batch.empty() && migrations.has_begun(batch)) {
    if (migrations.obstacle(batch).empty())
      throw Error(
          Exit::Blocked,
          "every table is published and the migrations have begun, so it is too late to abort",
          "reble promote finishes it, and reble revert then undoes it");
    workspace.report.warn(std::format(
        "the revisions {} stay partly applied; finish them by hand, then reble schema stamp",
        join(now.rehearsal.versions())));
  }
  // Its refs go only after the last table, and without them the branch could not be promoted again.
  if (now.journal.is_open() && !now.journal.is_aborting &&
      published_tables(workspace.warehouse.catalog, now).size() == now.journal.table_count())
    workspace.report.warn("every table was published, so the branch may need another run");
  const AbortOutcome outcome =
      abort_journal(workspace.warehouse, workspace.settings.space, now, *lease);
  Promotion promotion;
  for (const TableName& table : outcome.restored)
    promotion.tables.push_back({table, Published::Restored});
  for (const TableName& table : outcome.kept) {
    promotion.tables.push_back(
        {table, Published::Kept, std::nullopt, "it was written to since it was published"});
    workspace.report.warn(
        std::format("{} stays published, since it was written to afterwards", table.text()));
  }
  return promotion;
}

}  // namespace reble
