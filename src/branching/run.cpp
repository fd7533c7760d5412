#include "branching/run.h"

#include <format>

#include "base/ids.h"
#include "base/threads.h"
#include "branching/anchors.h"
#include "branching/breakage.h"
#include "branching/claim.h"
#include "branching/leaving.h"
#include "branching/lifecycle.h"
#include "branching/lost_models.h"
#include "branching/publish_run.h"
#include "branching/rehearse.h"
#include "branching/run_expectations.h"
#include "branching/step_orders.h"
#include "branching/unseen_work.h"
#include "build/binding.h"
#include "publish/probe.h"

namespace reble {
namespace {

bool is_nightly(const ChangeSet& changeset, const Selection& selection) {
  return selection.refresh && names_nightly_job(changeset);
}

Target target_of_run(const Workspace& workspace, CatalogView& catalog, const ChangeSet& changeset,
                     const Selection& selection) {
  ChangeSet meant = changeset;
  if (is_nightly(changeset, selection)) meant.branch = workspace.settings.default_base;
  Target target = resolve_target(workspace, catalog, meant, workspace.project().tables());
  if (target.is_base) return target;
  if (!target.record.journal.migrations.empty()) catalog.state().refuse_unfinished_migrations();
  if (target.record.journal.renames())
    throw Error(
        Exit::Blocked,
        std::format("the promote of {} renames tables, and has not finished", target.record.name),
        std::format("reble promote --branch {} finishes it, and with --abort takes it back",
                    target.record.name));
  target.rehearsal = selection.without_migrations
                         ? Rehearsal()
                         : rehearse_pending(workspace, catalog.state(), target.record);
  return target;
}

BranchRecord record_for_run(const Workspace& workspace, const Target& target,
                            const Selection& selection) {
  if (target.is_base && selection.restate && selection.models.empty())
    throw Error(Exit::Usage,
                "a run on main publishes at once, and --restate would replace those intervals of "
                "every by_time model",
                "restate on a branch and read the diff, or name the models with --models");
  BranchRecord record = for_planning(workspace, target.record);
  if (target.rehearsal) record.rehearsal = *target.rehearsal;
  for (const auto& [table, order] : orders_in(workspace.project(), selection))
    record.orders[table].add(order);
  return record;
}

bool has_work(const Workspace& workspace, const RunPlan& plan) {
  return plan.view.record().rehearsal != plan.target.record.rehearsal ||
         plan.scope.departures != plan.target.record.departures ||
         std::ranges::any_of(plan.scope.models, [&](const Model* model) {
           const Situation situation = observe(workspace, plan.view, *model);
           return decide(*model, situation, plan.scope.demand_of(*model)).way != Way::Reuse;
         });
}

// Building these fails before it writes, so a typo in a first run leaves no branch and no early
// pin.
BuildOrder roots_that_cannot_bind(const Workspace& workspace, const RunPlan& plan) {
  if (plan.scope.keep_going) return {};
  ModelList roots = plan.scope.models;
  const std::set<TableName> built = plan.scope.tables();
  std::erase_if(roots, [&](const Model* model) {
    // A seed is read whole, so a bad one is found before any write on a branch that exists too.
    return model->query.columns_vary || model->render ||
           plan.scope.only_described.contains(model) ||
           (plan.target.exists && (model->kind != ModelKind::Seed ||
                                   !check_staleness(workspace, plan.view, *model).is_stale())) ||
           std::ranges::any_of(model->parents,
                               [&](const Model* parent) { return built.contains(parent->table); });
  });
  BuildOrder doomed{
      .demand = plan.scope.demand, .insisted_on = plan.scope.insisted_on, .keep_going = true};
  for (const BindFailure& failure : bind_models(workspace, plan.view, roots)) {
    doomed.models.push_back(failure.model);
    doomed.insisted_on.try_emplace(failure.model, Cause::CannotBind);
  }
  return doomed;
}

// A run with nothing to build writes only what the state would otherwise get wrong.
bool record_is_outdated(const Workspace& workspace, const RunPlan& plan) {
  BranchRecord record = plan.target.record;
  // Naming a model that is built already is the way past a refusal of its SQL.
  const auto is_newly_named = [&](const auto& named) {
    return record.scope.contains(named.first) && !std::ranges::contains(record.named, named);
  };
  return plan.target.exists &&
         (bind(record, plan.target.binding) ||
          record.variables != workspace.sources.definitions().typed_values() ||
          !removed_models(workspace.project(), record).empty() ||
          std::ranges::any_of(plan.scope.named, is_newly_named));
}

std::vector<ModelResult> execute_with_events(const Workspace& workspace, const RunPlan& plan,
                                             const BranchView& view, const BuildOrder& order,
                                             const RunIdentity& run) {
  Strings pinned;
  for (const TableName& table : plan.scope.pinned) pinned.push_back(short_name(workspace, table));
  const Stopwatch stopwatch;
  workspace.report.event("run.begin", {{"branch", plan.target.record.name},
                                       {"changeset", run.changeset},
                                       {"edited", names_of(plan.scope.edited)},
                                       {"downstream", names_of(plan.scope.downstream)},
                                       {"pinned_inputs", pinned}});
  auto results = execute(workspace, view, order, run, workspace.settings.parallel_models);
  const bool ok = std::ranges::none_of(
      results, [](const ModelResult& result) { return result.error.has_value(); });
  workspace.report.event(
      "run.end", {{"run_id", run.run_id}, {"ok", ok}, {"duration_ms", stopwatch.elapsed_ms()}});
  return results;
}

void build(const Workspace& workspace, const RunPlan& plan, const BranchView& view,
           const BuildOrder& order, const Lease* lease, RunOutcome& outcome) {
  outcome.results = execute_with_events(
      workspace, plan, view, order,
      workspace.identity_of(outcome.run_id, plan.target.binding.changeset, lease));
  for (const ModelResult& result : outcome.results) {
    const bool repeats =
        !outcome.errors.empty() && result.error && result.error->code() == Exit::Interrupted;
    if (result.error && !repeats)
      outcome.errors.push_back(explained(workspace, view, *result.model, *result.error));
    if (result.error && result.error->code() != Exit::Interrupted && plan.target.is_base)
      outcome.faults.push_back(failed_build(*result.model, *result.error));
  }
}

// Returns whether nothing of it was published. Also after Ctrl-C, which would otherwise stop the
// commit that cleans up.
bool abandon(const Workspace& workspace, const std::string& branch) {
  const Uninterruptible cleaning_up;
  try {
    return discard_branch(workspace, branch).has_value();
  } catch (const Error& error) {
    workspace.report.warn(
        std::format("the branch {} is left for the next run: {}", branch, error.what()));
    return false;
  }
}

void say_nothing_was_published(Error& error) {
  if (error.code() != Exit::Interrupted) error = Unpublished(error);
}

void warn_of_refusal(const Workspace& workspace, const Error& error) {
  workspace.report.warn(std::format("promote will be refused: {}; {}", error.what(), error.hint()));
}

void report_checks(const Workspace& workspace, const BranchView& view,
                   const std::set<TableName>& changed, RunOutcome& outcome) {
  outcome.checks = run_gating_checks(workspace, view, changed);
  if (view.record().name == view.record().base_ref) {
    if (const auto failure = failure_of(outcome.checks, "mend the check, or what it reads"))
      outcome.errors.push_back(*failure);
    return;
  }
  for (const CheckResult& result : outcome.checks) {
    if (result.blocks()) workspace.report.warn("promote will be refused: " + result.summary());
  }
}

Error about_left_out(const Workspace& workspace, const RunPlan& plan) {
  const std::string& base = plan.target.record.base_ref;
  const ModelList& models = plan.scope.left_out;
  const std::vector<Error> unseen = find_unseen_work(workspace, plan.view, models, true);
  if (!unseen.empty() && std::ranges::all_of(models, [&](const Model* model) {
        return is_behind(workspace, plan.view, *model);
      }))
    return {Exit::Blocked,
            std::format("the refresh left out these models, since {} has newer SQL for them than "
                        "this checkout: {}",
                        base, join(names_of(models))),
            unseen.front().hint()};
  return {
      Exit::Blocked,
      std::format("a refresh never changes {}'s SQL, so it left out these new or edited models: {}",
                  base, join(names_of(models))),
      unseen.empty() ? "run and promote them on a branch, or update the checkout"
                     : std::format("{}; {}", unseen.front().what(), unseen.front().hint())};
}

void throw_first_refusal(const Workspace& workspace, const RunPlan& plan) {
  const std::vector<Error> refusals = plan.refusals(workspace);
  if (!refusals.empty()) throw Error(refusals.front());
}

void build_and_publish(const Workspace& workspace, const RunPlan& plan, const Lease& lease,
                       RunOutcome& outcome) {
  Target own{.record = new_record(workspace, "run_" + outcome.run_id, plan.target.record.base_ref)};
  own.record.transient = true;
  const BranchRecord record = begin_run(workspace, own, plan.scope, outcome.run_id);
  bool is_said = false;
  try {
    CatalogView catalog = workspace.look_at(record);
    build(workspace, plan, BranchView(catalog, record), plan.scope, &lease, outcome);
    publish_run(workspace, plan, record, outcome);
  } catch (const Unpublished& error) {
    outcome.errors.push_back(error);
    is_said = true;
  } catch (const Error& error) {
    outcome.errors.push_back(error);
  }
  if (plan.selection.keep_going && !outcome.faults.empty())
    outcome.errors.push_back(about_held_back(outcome.faults));
  if (!outcome.promotion && abandon(workspace, record.name) && !is_said)
    say_nothing_was_published(outcome.errors.back());
}

void report_expectations(const Workspace& workspace, const RunPlan& plan, const BranchView& view,
                         RunOutcome& outcome) {
  outcome.breaches =
      judge_expectations(workspace, view, workspace.project().models_of(view.record().scope),
                         plan.selection.expectations, plan.selection.leniency);
  for (const Fault& breach : outcome.breaches)
    workspace.report.warn(
        std::format("not as expected: {}: {}", breach.model->name, breach.reason));
}

void build_on_branch(const Workspace& workspace, const RunPlan& plan, const Lease& lease,
                     RunOutcome& outcome) {
  const BranchRecord record = begin_run(workspace, plan.target, plan.scope, outcome.run_id);
  CatalogView catalog = workspace.look_at(record);
  const BranchView view(catalog, record);
  for (const Error& error : find_unseen_work(workspace, view, plan.scope.models, false))
    warn_of_refusal(workspace, error);
  build(workspace, plan, view, plan.scope, &lease, outcome);
  if (!outcome.errors.empty()) return;
  if (const auto broken = broken_by_promote(workspace, view, changed_tables(view)))
    warn_of_refusal(workspace, *broken);
  if (const auto obstacle = find_obstacle_to_leaving(workspace, view, changed_tables(view)))
    warn_of_refusal(workspace, *obstacle);
  report_checks(workspace, view, changed_tables(view), outcome);
  report_expectations(workspace, plan, view, outcome);
}

struct Claim {
  std::unique_ptr<Lease> lease;  // None for a run that has nothing to write.
  bool outdates_plan = false;
};

Claim claim(const Workspace& workspace, const RunPlan& plan, bool builds) {
  const std::string base_ref = plan.target.record.base_ref;
  const bool publishes = plan.target.is_base;
  const State& state = plan.catalog.state();
  if (!publishes || transient_branches(state, base_ref).empty()) {
    if (!builds) return {};
    // One that is refused writes nothing, not even a lease.
    if (publishes) throw_first_refusal(workspace, plan);
  }
  require_refs(workspace.warehouse, workspace.settings.space, state.table());
  Claim claimed{take_lease(workspace, run_lease_names(plan.target))};
  claimed.outdates_plan = (publishes && clear_transient_branches(workspace, base_ref)) ||
                          claimed.lease->had_to_wait() ||
                          (publishes && !transient_branches(state, base_ref).empty());
  return claimed;
}

RunOutcome outcome_for(const RunPlan& plan) {
  return {random_hex(12), plan.target.record.name, plan.scope, plan.view.record().rehearsal};
}

void add_what_is_left(const Workspace& workspace, const RunPlan& plan, RunOutcome& outcome) {
  if (!plan.scope.left_out.empty()) outcome.errors.push_back(about_left_out(workspace, plan));
  if (!outcome.promotion || !plan.selection.refresh) return;
  if (const auto error = report_unrefreshed(workspace, plan.selection.keep_sql))
    outcome.errors.push_back(*error);
}

// `lease` is null where nothing is to be built.
RunOutcome carry_out(const Workspace& workspace, const RunPlan& plan, const Lease* lease) {
  RunOutcome outcome = outcome_for(plan);
  if (lease == nullptr) {
    if (record_is_outdated(workspace, plan)) {
      Scope named;
      named.named = plan.scope.named;
      named.departures = plan.scope.departures;
      begin_run(workspace, plan.target, named, "");
    }
    if (!plan.scope.models.empty()) build(workspace, plan, plan.view, plan.scope, nullptr, outcome);
    if (!plan.selection.keep_sql) report_checks(workspace, plan.view, {}, outcome);
    report_expectations(workspace, plan, plan.view, outcome);
  } else if (plan.target.is_base) {
    build_and_publish(workspace, plan, *lease, outcome);
  } else {
    build_on_branch(workspace, plan, *lease, outcome);
  }
  add_what_is_left(workspace, plan, outcome);
  return outcome;
}

}  // namespace

RunPlan::RunPlan(const Workspace& workspace, ChangeSet given_changeset, Selection given_selection)
    : changeset(std::move(given_changeset)),
      selection(std::move(given_selection)),
      catalog(workspace.look()),
      target(target_of_run(workspace, catalog, changeset, selection)),
      view(catalog, record_for_run(workspace, target, selection)) {
  selection.keep_sql = is_nightly(changeset, selection);
  scope = plan_scope(workspace, view, selection);
}

std::vector<Error> RunPlan::refusals(const Workspace& workspace) const {
  BranchRecord intended = view.record();
  if (target.is_base) intended.scope = scope.tables();
  for (const auto& [table, fingerprint] : scope.named) intended.named[table] = fingerprint;
  std::vector<Error> errors =
      find_refusals(workspace, view.catalog(), target, intended, scope.models, selection.refresh);
  if (target.is_base && !target.is_deliberate) {
    if (const auto error = find_uncommitted_deletion(workspace, scope.departures, selection.models))
      errors.push_back(*error);
  }
  return errors;
}

Error explained(const Workspace& workspace, const BranchView& view, const Model& model,
                const Error& error) {
  if (error.code() == Exit::Interrupted || workspace.git().shows_edit(model)) return error;
  Strings lacking;
  if (is_behind(workspace, view, model)) lacking.push_back("newer SQL for " + model.name);
  for (const std::string& version : revisions_without_file(workspace))
    lacking.push_back("the revision " + version);
  if (lacking.empty()) return error;
  return {
      error.code(), error.what(),
      std::format("this checkout is behind {}, which has {}; update it (git pull) and run again",
                  view.record().base_ref, join(lacking, " and "))};
}

std::string refreshed_base(const BranchSettings& settings, const ChangeSet& changeset,
                           const Selection& selection) {
  if (!selection.refresh) return {};
  if (changeset.branch == kMain || changeset.branch == settings.default_base)
    return changeset.branch;
  const bool publishes = is_nightly(changeset, selection) ||
                         (changeset.branch.empty() && names_base(changeset, settings));
  return publishes ? settings.default_base : "";
}

RunOutcome run(const Workspace& workspace, const RunPlan& planned) {
  const bool builds = has_work(workspace, planned);
  if (const BuildOrder doomed = builds ? roots_that_cannot_bind(workspace, planned) : BuildOrder();
      !doomed.models.empty()) {
    RunOutcome outcome = outcome_for(planned);
    build(workspace, planned, planned.view, doomed, nullptr, outcome);
    if (planned.target.is_base && !outcome.errors.empty())
      say_nothing_was_published(outcome.errors.back());
    add_what_is_left(workspace, planned, outcome);
    return outcome;
  }
  const Claim claimed = claim(workspace, planned, builds);
  if (!claimed.outdates_plan)
    return carry_out(workspace, planned, builds ? claimed.lease.get() : nullptr);
  // The promote that it waited for, or finished, may have renamed them.
  if (std::ranges::any_of(workspace.project().models(),
                          [](const Model* model) { return model->moves_to.has_value(); }))
    workspace.sources.read_again();
  const RunPlan plan(workspace, planned.changeset, planned.selection);
  if (!has_work(workspace, plan)) return carry_out(workspace, plan, nullptr);
  if (plan.target.is_base) throw_first_refusal(workspace, plan);
  return carry_out(workspace, plan, claimed.lease.get());
}

}  // namespace reble
