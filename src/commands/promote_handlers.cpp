#include <format>

#include "branching/gate.h"
#include "commands/handlers.h"
#include "commands/health_reply.h"
#include "commands/project_definitions.h"
#include "commands/promotion_json.h"
#include "commands/variables.h"
#include "project/selector.h"

namespace reble::handlers {
namespace {

// A change of checks alone has no branch, and must pass them all the same.
Promotion judge_edited_checks(const Workspace& workspace, const BranchView& view,
                              const Target& target) {
  if (target.is_base) return {};
  Promotion found{.checks = run_gating_checks(workspace, view, {})};
  if (const auto failure = failure_of(found.checks, "mend the check, or what it reads"))
    throw Refusal(*failure, found);
  return found;
}

void preview_promote(const Workspace& workspace, const BranchView& view, const Target& target,
                     const PromoteOptions& options, Reply& reply) {
  const bool resumes = target.record.journal.is_open();
  const PromotePlan plan =
      target.exists && !resumes ? plan_promote(workspace, view, options) : PromotePlan();
  Promotion found;
  if (plan.needs_rebuild) {
    workspace.report.warn("checks and expectations are judged only after the rebuild");
  } else if (target.exists && !resumes) {
    pass_gate(workspace, view, plan, options, found);
  } else if (!target.exists) {
    found = judge_edited_checks(workspace, view, target);
  }
  const char* would = plan.needs_rebuild ? "re-run + fresh diff + fast-forward" : "fast-forward";
  Json tables = Json::array();
  for (const Drift& drift : plan.anchors) {
    tables.push_back({{"table", drift.table.text()},
                      {"kind", drift.kind()},
                      {"pinned_base", or_null(drift.expected)},
                      {"current_main", or_null(drift.current)},
                      {"drifted", drift.moved}});
  }
  reply.data = {{"dry_run", true},
                {"preflight", tables},
                {"would", resumes ? "finish the promote that was cut off" : would},
                {"atomicity", atomicity_of(workspace.warehouse.catalog, false,
                                           !target.record.departures.renamed.empty())},
                {"checks", to_json(found.checks)},
                {"expectations_met", found.expectations_met}};
  add_migrations(plan.rehearsal, reply.data);
  add_departures(target.record.departures, reply.data);
}

// Without the change-set that run was given, promote would succeed and say nothing of the work.
void warn_of_own_branches(const Workspace& workspace, const State& state) {
  Strings own;
  for (const auto& [name, record] : state.branches()) {
    if (record.transient || record.author != workspace.actor.user) continue;
    for (const Binding& binding : record.bindings) own.push_back(binding.changeset);
  }
  if (!own.empty())
    workspace.report.warn(
        "nothing was promoted, since no branch was named; your open change-sets are: " + join(own));
}

// The next run without them would find the models edited.
void warn_of_typed_values(Context& context, const BranchRecord& record) {
  if (context.config().dbt) {
    if (const Strings typed = dbt_variables_in(record.variables); !typed.empty())
      context.report().warn(
          std::format("the branch was built with --vars {}; put that under vars: in "
                      "dbt_project.yml, or later runs and refreshes will need it too",
                      join(typed, " ")));
    return;
  }
  for (const auto& [name, typed] : record.variables) {
    const auto is_same = [&](const DefinitionPtr& declared) {
      return declared->digest == typed_variable(name, typed)->digest;
    };
    if (std::ranges::none_of(context.config().variables, is_same))
      context.report().warn(
          std::format("the branch was built with --var {0}={1}; set {0} to that under variables: "
                      "in reble.yml, or later runs and refreshes will need that --var too",
                      name, typed));
  }
}

}  // namespace

void promote(Context& context, const Arguments& arguments, Reply& reply) {
  PromoteOptions options{.fast_forward_only = arguments.flag("ff_only"),
                         .discards = arguments.list("discard"),
                         .leniency = leniency_from(arguments),
                         .is_exact = arguments.flag("exact"),
                         .judges_newer_input = arguments.text("against") == kMain};
  for (const std::string& text : arguments.list("expect"))
    options.expectations.push_back(Expectation::parse(text));
  if (arguments.flag("abort") &&
      (arguments.flag("dry_run") || arguments.flag("ff_only") || !options.expectations.empty()))
    throw Error(Exit::Usage, "--abort cannot be used with --dry-run, --ff-only or --expect");
  const Workspace workspace = context.workspace_for(arguments);
  CatalogView catalog = workspace.look();
  refuse_unknown_models(workspace.project(), options.expectations);
  const Target target = find_target(context, catalog, arguments, reply);
  require_known(context, catalog, target);
  if (target.is_base) warn_of_own_branches(workspace, catalog.state());
  if (!arguments.flag("abort")) warn_of_typed_values(context, target.record);
  options.changeset = target.binding.changeset;
  try {
    if (arguments.flag("dry_run")) {
      preview_promote(workspace, BranchView(catalog, target.record), target, options, reply);
      return;
    }
    Promotion promotion;
    if (target.exists)
      promotion = arguments.flag("abort") ? abort_promote(workspace, target.record)
                                          : reble::promote(workspace, target.record, options);
    else if (!arguments.flag("abort"))
      promotion = judge_edited_checks(workspace, BranchView(catalog, target.record), target);
    reply.data = to_json(promotion, workspace.warehouse.catalog);
    if (arguments.flag("abort")) reply.data["aborted"] = target.record.journal.is_open();
  } catch (const Refusal& refusal) {
    reply.data = to_json(refusal.evidence(), workspace.warehouse.catalog);
    throw;
  }
}

void check(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const ChangeSet changeset = context.change_set(arguments, workspace.settings.default_base);
  CatalogView catalog = workspace.look();
  const Target target = resolve_target(workspace, catalog, changeset, {});
  if (target.named || changeset.source == "explicit") require_known(context, catalog, target);
  const BranchView view(catalog, target.record);
  reply.branch =
      context.describe(changeset, target.exists ? target.record.name : target.record.base_ref);
  std::optional<std::set<TableName>> tables;
  const Selected selected = select_models(workspace.project(), chosen_models(context, arguments));
  ModelList models = selected.inline_models;
  models.append_range(selected.models);
  for (const Model* model : models) (tables ? *tables : tables.emplace()).insert(model->table);
  if (const Strings edited = names_of(edited_models(workspace, view, &BranchView::read));
      !edited.empty())
    workspace.report.warn("edited but not run, so not checked as they now are: " + join(edited));
  const CheckResults results = run_checks(workspace, view, tables);
  reply.data = {{"checks", to_json(results)}};
  if (const auto failure = failure_of(results, "mend the model, its input or the check"))
    reply.errors.push_back(*failure);
  add_freshness(context, catalog, target, tables, reply);
}

}  // namespace reble::handlers
