#include <format>

#include "branching/other_projects.h"
#include "branching/refresh_account.h"
#include "branching/run.h"
#include "build/binding.h"
#include "build/engine_choice.h"
#include "commands/dbt_replies.h"
#include "commands/handlers.h"
#include "commands/promotion_json.h"
#include "engine/capacity.h"
#include "iceberg/scan.h"
#include "publish/refs.h"

namespace reble::handlers {
namespace {

// "duckdb (local)", "spark (yarn)", or both.
std::string engines_of(const Workspace& workspace, const Scope& scope) {
  const EngineOptions& options = workspace.engine.options();
  std::set<EngineKind> kinds;
  for (const Model* model : scope.models) kinds.insert(engine_to_build(options, *model));
  if (kinds.empty()) kinds.insert(usual_engine(options));
  return join(kinds | std::views::transform([&](EngineKind kind) {
                return std::format("{} ({})", name_of(kind), place_of(kind, options));
              }));
}

Selection selection_from(const Arguments& arguments) {
  Selection selection{arguments.list("models"), arguments.count("depth"), arguments.flag("refresh"),
                      arguments.flag("force")};
  selection.excluded = arguments.list("exclude");
  selection.keep_going = arguments.flag("keep_going");
  selection.without_migrations = arguments.flag("no_migrations");
  selection.full_refresh = arguments.list("full_refresh");
  for (const std::string& text : arguments.list("expect"))
    selection.expectations.push_back(Expectation::parse(text));
  selection.leniency = leniency_from(arguments);
  try {
    if (const std::string range = arguments.text("restate"); !range.empty())
      selection.restate = parse_time_range(range);
  } catch (const Error& error) {
    throw Error(Exit::Usage, std::format("--restate: {}", error.what()), error.hint());
  }
  if (selection.refresh && !selection.models.empty())
    throw Error(Exit::Usage, "--refresh picks its own models, so it cannot go with --models");
  if (!arguments.list("select").empty() && !selection.models.empty())
    throw Error(Exit::Usage, "--select cannot go with --models");
  if (selection.force && arguments.flag("dry_run"))
    throw Error(Exit::Usage, "--force cannot go with --dry-run");
  return selection;
}

// With the models' names in place of what only the project can interpret.
Selection resolved(Context& context, const Arguments& arguments, Selection selection) {
  if (const Strings selectors = arguments.list("select"); !selectors.empty())
    selection.only = selected_names(context, selectors);
  if (context.dbt() != nullptr) {
    resolve_for_dbt(context, selection);
  } else {
    selection.excluded = split_list(join(selection.excluded));
  }
  return selection;
}

Workspace with_models(Context& context, const Arguments& arguments) {
  if (context.workspace().project().models().empty() && context.dbt() != nullptr)
    throw Error(Exit::BadModel, "the dbt project has no enabled model, seed or snapshot");
  if (context.workspace().project().models().empty()) {
    throw Error(Exit::BadModel,
                std::format("there are no models in {}", context.config().folders.models.string()),
                "add a .sql file with one SELECT, or set lineage.models_path in reble.yml");
  }
  return context.workspace_for(arguments);
}

Json preflight(const Workspace& workspace, const BranchView& view, const std::string& branch,
               const Scope& scope) {
  const auto with_count = [](const Strings& names) { return Json::array({names.size(), names}); };
  Strings tags;
  for (const TableName& table : scope.pinned) {
    if (!workspace.settings.pin_inputs) break;
    const auto& anchors = view.record().anchors;
    tags.push_back(anchors.contains(table)
                       ? anchors.at(table).tag
                       : new_pin_tag(workspace, branch, table, view.base(table)));
  }
  return {{"scope (edited)", with_count(names_of(scope.edited))},
          {"scope (downstream)", with_count(names_of(scope.downstream))},
          {"pinned inputs", with_count(tags)},
          {"engine", engines_of(workspace, scope)}};
}

// The first way that each model would try. That of a descendant depends on what its parents give.
Json plans_of(const Workspace& workspace, const RunPlan& run) {
  static constexpr std::array kWays{"reuse", "describe", "restamp", "patch",
                                    "step",  "load",     "rebuild"};
  Json plans = Json::array();
  std::set<const Model*> changing;
  for (const Model* model : run.scope.models) {
    const BuildPlan plan =
        decide(*model, observe(workspace, run.view, *model), run.scope.demand_of(*model));
    const auto parent = std::ranges::find_if(
        model->parents, [&](const Model* one) { return changing.contains(one); });
    const bool waits = parent != model->parents.end() && plan.way <= Way::Describe;
    if (waits || plan.way > Way::Describe) changing.insert(model);
    plans.push_back({{"model", model->name},
                     {"way", waits ? Json() : Json(kWays.at(static_cast<size_t>(plan.way)))},
                     {"reason", waits ? "it depends on what " + (*parent)->name + " gives"
                                      : plan.reason.words()}});
  }
  return plans;
}

Json to_json(const ModelResult& result) {
  const Model& model = *result.model;
  return {{"model", model.name},
          {"status", result.status()},
          {"kind", name_of(model.kind)},
          {"rows_written", result.rows},
          {"duration_ms", result.duration_ms},
          {"error", result.error ? Json(result.error->what()) : Json()},
          {"ast_hash", result.ran ? Json(model.version.fingerprint) : Json()},
          {"sql", result.ran && model.kind != ModelKind::Seed ? Json(model.text()) : Json()},
          {"reason", result.explanation()},
          {"mode", result.ran ? Json(result.mode()) : Json()},
          {"why_full", or_null(result.why_in_full())},
          {"engine", result.ran ? Json(name_of(result.plan.engine)) : Json()}};
}

// Before the next is written, so that no wrong clock can make that one look old.
void remove_old_manifests(const fs::path& folder) {
  constexpr size_t kKeptEarlier = 9;
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_age;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
    if (file.path().extension() == ".json")
      by_age.emplace(file.last_write_time(ignored), file.path());
  }
  for (const fs::path& file : by_age | std::views::values | std::views::drop(kKeptEarlier))
    fs::remove(file, ignored);
}

void save_manifest(Context& context, const Json& data) {
  const fs::path folder = context.config().cache_folder() / "runs";
  remove_old_manifests(folder);
  try {
    write_file(folder / (data.value("run_id", "") + ".json"), dump_json(data, 2) + "\n");
  } catch (const Error& error) {
    context.report().warn(std::format("the run's manifest was not saved: {}", error.what()));
  }
}

Json measure(const Workspace& workspace, const BranchView& view, const TableName& table,
             const char* role) {
  const TableState state = view.read(table);
  Json entry = {{"table", table.text()}, {"role", role}, {"records", 0}, {"bytes", 0}};
  if (state.snapshot() == nullptr) {
    entry["note"] = state.table ? "empty" : "not materialized yet";
    return entry;
  }
  int64_t records = number_property(state.snapshot()->summary, "total-records", -1);
  int64_t bytes = number_property(state.snapshot()->summary, "total-files-size", -1);
  if (records < 0 || bytes < 0) {
    const Scan scan = plan_scan(workspace.warehouse.storage, state);
    bytes = scan.bytes();
    records = 0;
    for (const ScanTask& task : scan.tasks) records += task.file.record_count;
  }
  entry.update({{"records", records}, {"bytes", bytes}});
  return entry;
}

// A model that is yet to be built counts as large as its own inputs.
Json too_large_for_duckdb(const Workspace& workspace, const RunPlan& plan) {
  Json found = Json::array();
  std::map<TableName, int64_t> unbuilt;
  std::optional<int64_t> room;
  for (const Model* model : plan.scope.models) {
    int64_t bytes = 0;
    for (const Input& input : model->inputs)
      bytes += unbuilt.contains(input.table)
                   ? unbuilt.at(input.table)
                   : measure(workspace, plan.view, input.table, "input").at("bytes").get<int64_t>();
    if (measure(workspace, plan.view, model->table, "scope").at("bytes") == 0)
      unbuilt[model->table] = bytes;
    if (!abilities_of(engine_to_build(workspace.engine.options(), *model)).is_embedded) continue;
    if (!room) room = duckdb_room(workspace.engine);
    if (bytes <= *room / kParquetExpansion) continue;
    found.push_back({{"model", model->name},
                     {"est_bytes_needed", bytes * kParquetExpansion},
                     {"bytes_available", *room}});
    workspace.report.warn(
        std::format("{} may need {} if it joins, groups or sorts its inputs, and DuckDB has {} of "
                    "memory and disk; "
                    "try --engine spark, or '-- engine: spark' in the model",
                    model->name, counted(bytes * kParquetExpansion, "byte"), with_commas(*room)));
  }
  return found;
}

// A refresh on a branch reads the pinned inputs, which one who expects the nightly job would miss.
void warn_of_newer_inputs(const Workspace& workspace, const RunPlan& plan) {
  if (plan.target.is_base) return;
  std::vector<TableName> newer;
  for (const Drift& drift : check_drift(workspace, plan.view)) {
    if (drift.moved && !drift.written && drift.file.empty()) newer.push_back(drift.table);
  }
  if (newer.empty()) return;
  workspace.report.warn(std::format(
      "the branch {} reads {} as pinned, without what {} has gained since; reble promote rebuilds "
      "on the new data",
      plan.target.record.name, join(short_names(workspace, newer)), plan.target.record.base_ref));
}

void add_faults(const Selection& selection, const RunOutcome& outcome, Json& data) {
  if (!selection.expectations.empty()) {
    Json& breaches = data["breaches"] = Json::array();
    for (const Fault& breach : outcome.breaches)
      breaches.push_back({{"model", breach.model->name}, {"reason", breach.reason}});
  }
  if (!selection.keep_going) return;
  for (const Fault& fault : outcome.faults)
    data["held_back"].push_back(
        {{"model", fault.model->name}, {"cause", fault.cause_name()}, {"reason", fault.reason}});
}

// `refreshed` is the base whose refresh this is, if any.
void plan_and_run(Context& context, const Arguments& arguments, const Selection& selection,
                  const ChangeSet& changeset, const std::string& refreshed, Reply& reply) {
  const Stopwatch stopwatch;
  const Workspace workspace = with_models(context, arguments);
  refuse_unknown_models(workspace.project(), selection.expectations);
  const RunPlan plan(workspace, changeset, resolved(context, arguments, selection));
  reply.branch = context.describe(changeset, plan.target.record.name);
  if (context.dbt() != nullptr) judge_hooks(context, selection.excluded, plan.scope.models);

  if (arguments.flag("dry_run")) {
    reply.data = {
        {"dry_run", true},
        {"preflight", preflight(workspace, plan.view, plan.target.record.name, plan.scope)}};
    reply.data["plans"] = plans_of(workspace, plan);
    add_migrations(plan.view.record().rehearsal, reply.data);
    add_departures(plan.scope.departures, reply.data);
    for (const BindFailure& failure : bind_models(workspace, plan.view, plan.scope.models))
      reply.errors.push_back(explained(workspace, plan.view, *failure.model, failure.error));
    for (const Error& refusal : plan.refusals(workspace))
      workspace.report.warn(
          std::format("it would not be published: {}; {}", refusal.what(), refusal.hint()));
    if (!plan.scope.left_out.empty())
      workspace.report.warn("new or edited, so left out: " + join(names_of(plan.scope.left_out)));
    return;
  }
  if (plan.target.is_base && !context.caller().may_publish)
    throw Error(Exit::Blocked, "this server may not publish, and that run would",
                "run on a branch, by leaving out change_set and branch; a person then promotes it");
  const RunOutcome outcome = reble::run(workspace, plan);
  if (!refreshed.empty()) account_for_refresh(workspace, refreshed, outcome);
  const Scope& scope = outcome.scope;
  reply.branch["data"] = outcome.branch;
  reply.errors = outcome.errors;
  if (selection.refresh) warn_of_newer_inputs(workspace, plan);
  if (scope.models.empty() && scope.departures == Departures()) {
    const char* why = selection.refresh ? "nothing is stale" : "no model is edited";
    reply.data = {
        {"status", std::format("empty scope: {}",
                               scope.left_out.empty() ? why : "nothing could be refreshed")}};
    if (!outcome.checks.empty()) reply.data["checks"] = reble::to_json(outcome.checks);
    add_migrations(outcome.rehearsal, reply.data);
    add_faults(selection, outcome, reply.data);
    return;
  }
  Json results = Json::array();
  for (const ModelResult& result : outcome.results) results.push_back(to_json(result));
  reply.data = {{"run_id", outcome.run_id},
                {"branch", outcome.branch},
                {"engine", engines_of(workspace, scope)},
                {"scope",
                 {{"edited", names_of(scope.edited)},
                  {"downstream", names_of(scope.downstream)},
                  {"stale_by_depth", names_of(scope.stale_by_depth)},
                  {"pinned_inputs", short_names(workspace, scope.pinned)}}},
                {"results", results},
                {"checks", reble::to_json(outcome.checks)},
                {"duration_ms", stopwatch.elapsed_ms()}};
  add_migrations(outcome.rehearsal, reply.data);
  add_faults(selection, outcome, reply.data);
  add_departures(scope.departures, reply.data);
  if (outcome.promotion)
    reply.data["published"] = reble::to_json(*outcome.promotion, workspace.warehouse.catalog);
  save_manifest(context, reply.data);
  reply.data["preflight"] = preflight(workspace, plan.view, outcome.branch, scope);
}

}  // namespace

Strings chosen_models(Context& context, const Arguments& arguments) {
  Strings models = arguments.list("models");
  const Strings selectors = arguments.list("select");
  if (selectors.empty()) return models;
  models.append_range(selected_names(context, selectors));
  if (models.empty())
    throw Error(std::format("--select {} picks no model", join(selectors, " ")),
                "add + to reach the models below it");
  return models;
}

void run(Context& context, const Arguments& arguments, Reply& reply) {
  const Selection selection = selection_from(arguments);
  const ChangeSet changeset = context.change_set(arguments);
  const Workspace& workspace = context.workspace();
  const std::string refreshed = arguments.flag("dry_run") || !context.caller().may_publish
                                    ? ""
                                    : refreshed_base(workspace.settings, changeset, selection);
  try {
    plan_and_run(context, arguments, selection, changeset, refreshed, reply);
  } catch (const Error& error) {
    if (!refreshed.empty()) account_for_refresh(workspace, refreshed, error);
    throw;
  }
}

void estimate(Context& context, const Arguments& arguments, Reply& reply) {
  const Selection selection = selection_from(arguments);
  const ChangeSet changeset = context.change_set(arguments);
  const Workspace workspace = with_models(context, arguments);
  const RunPlan plan(workspace, changeset, resolved(context, arguments, selection));
  reply.branch = context.describe(changeset, plan.target.record.name);
  reply.data = {{"models", plan.scope.models.size()}};
  if (plan.scope.models.empty()) {
    reply.data["status"] = "empty scope";
    return;
  }
  Json tables = Json::array();
  for (const Model* model : plan.scope.models)
    tables.push_back(measure(workspace, plan.view, model->table, "scope"));
  for (const TableName& input : workspace.project().outside_inputs(plan.scope.tables())) {
    tables.push_back(measure(workspace, plan.view, input, "input"));
  }
  int64_t bytes = 0;
  int64_t input_rows = 0;
  for (const Json& table : tables) {
    bytes += table.at("bytes").get<int64_t>();
    if (table.at("role") == "input") input_rows += table.at("records").get<int64_t>();
  }
  reply.data.update({{"tables", tables},
                     {"est_bytes_read", bytes},
                     {"est_input_rows", input_rows},
                     {"too_large_for_duckdb", too_large_for_duckdb(workspace, plan)}});
}

}  // namespace reble::handlers
