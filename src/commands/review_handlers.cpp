#include <cmath>
#include <format>

#include "branching/lifecycle.h"
#include "commands/handlers.h"
#include "commands/promotion_json.h"
#include "publish/journal.h"

namespace reble::handlers {
namespace {

// The name is kept from being "." or "..", which would be another folder.
std::string file_name(const std::string& text) {
  const std::string name = underscored(text, ".-").substr(0, 200);
  return trim(name, ".").empty() ? "_" + name : name;
}

void save_diffs(Context& context, const std::string& id, Reply& reply) {
  const fs::path folder = context.config().cache_folder() / "diffs" / file_name(id);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  try {
    Json summary = Json::object();
    for (const Json& table : reply.data.at("tables")) {
      const std::string name = table.at("table");
      const std::string file = file_name(name) + ".json";
      write_file(folder / file, dump_json(table, 2) + "\n");
      summary[name] = {{"added", table.at("added")},
                       {"removed", table.at("removed")},
                       {"changed", table.at("changed")},
                       {"file", file}};
    }
    write_file(folder / "summary.json", dump_json(summary, 2) + "\n");
    reply.data["diff_dir"] = folder.string();
  } catch (const Error& error) {
    context.report().warn(std::format("the diff was not saved: {}", error.what()));
  }
}

Json describe_branch(const Workspace& workspace, const BranchView& view) {
  const Project& project = workspace.project();
  const BranchRecord& record = view.record();
  Strings un_run;
  for (const Model* model : project.models()) {
    const Staleness staleness = check_staleness(*model, view, workspace.git);
    const bool owed =
        record.scope.contains(model->table) && !record.deferred.contains(model->table);
    if (staleness.edited() || (owed && staleness.stale())) un_run.push_back(model->name());
  }
  const double age = age_in_days(workspace, record.created_ms);
  const auto rounded = [](double days) { return std::round(days * 100) / 100; };
  return {{"branch", record.name},
          {"last_run_id", record.last_run_id.empty() ? Json() : Json(record.last_run_id)},
          {"scope", short_names(workspace, record.scope)},
          {"edited_since_branch_point",
           names_of(edited_models(workspace, view, &BranchView::anchored))},
          {"stale_by_depth", short_names(workspace, record.deferred)},
          {"un_run_changes", un_run},
          {"age_days", rounded(age)},
          {"expires_in_days", rounded(std::max(workspace.settings.ttl_days - age, 0.0))}};
}

}  // namespace

Target find_target(Context& context, CatalogView& catalog, const Arguments& arguments,
                   Reply& reply) {
  const ChangeSet changeset = context.change_set(arguments);
  Target target = resolve_target(context.workspace(), catalog, changeset,
                                 context.workspace().project().tables());
  reply.branch = context.describe(changeset, target.record.name);
  return target;
}

void require_known(Context& context, CatalogView& catalog, const Target& target) {
  if (target.exists || target.is_base) return;
  const Strings edited = names_of(
      edited_models(context.workspace(), BranchView(catalog, target.record), &BranchView::read));
  if (target.promoted) {
    if (!edited.empty()) context.report().warn("edited but not run: " + join(edited));
    return;
  }
  // A change that touches no model has no branch, since a run with nothing to do writes nothing.
  const bool typed = target.binding.source == "explicit" || target.named;
  if (!typed && edited.empty()) return;
  throw Error(Exit::Usage,
              target.named
                  ? "there is no branch " + target.record.name
                  : std::format("the change-set {} has no branch", target.binding.changeset),
              "reble run makes one; reble branch list shows those that exist");
}

void diff(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  CatalogView catalog = workspace.look();
  const Target target = find_target(context, catalog, arguments, reply);
  const Strings named = arguments.list("tables");
  if (!target.named || named.empty()) require_known(context, catalog, target);
  const BranchView view(catalog, target.record);

  std::vector<std::pair<std::string, TableName>> tables;
  for (const std::string& name : named)
    tables.emplace_back(name, workspace.project().names().resolve(split(name, '.')));
  if (tables.empty()) {
    for (const TableName& table : built_tables(workspace.project(), view))
      tables.emplace_back(table.name, table);
  }
  if (tables.empty()) {
    throw Error(Exit::EmptyScope,
                std::format("nothing to diff: no table is built on {}", target.record.name),
                "edit a model on a branch, then reble run");
  }
  Strings stale;
  for (const Model* model : models_of(workspace.project(), target.record.scope)) {
    if (check_staleness(*model, view, workspace.git).stale()) stale.push_back(model->name());
  }
  if (!stale.empty())
    workspace.report.warn(
        std::format("the branch is out of date for {}; reble run first", join(stale)));

  BranchDiffOptions options{.against = arguments.text("against", "base"),
                            .schema_only = arguments.flag("schema_only")};
  if (!arguments.flag("full"))
    options.sample_limit = arguments.count("rows").value_or(workspace.settings.max_rows_dumped);
  reply.data = {{"tables", Json::array()}};
  for (const auto& [given, table] : tables) {
    workspace.report.event("diff.table.begin", {{"table", given}});
    const TableDiff result = diff_branch_table(workspace, view, table, options);
    reply.data["tables"].push_back(to_json(result));
    workspace.report.event("diff.table.end", {{"table", table.text()},
                                              {"added", result.added},
                                              {"removed", result.removed},
                                              {"changed", result.changed}});
  }
  save_diffs(
      context,
      target.binding.changeset + (options.against == "base" ? "" : "__vs_" + options.against),
      reply);
}

void status(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  CatalogView catalog = workspace.look();
  const Target target = find_target(context, catalog, arguments, reply);
  const BranchView view(catalog, target.record);
  Json code = Json::object();
  if (context.git() != nullptr) code["uncommitted"] = context.git()->uncommitted();
  const Strings edited = names_of(edited_models(workspace, view, &BranchView::read));
  if (!target.exists) {
    reply.data = {{"code", code}, {"data", {{"branch", nullptr}}}, {"edited", edited}};
    return;
  }
  Json data = describe_branch(workspace, view);
  if (target.record.journal.is_open()) {
    data["promote_in_progress"] = {
        {"published",
         short_names(workspace, published_tables(workspace.warehouse.catalog, target.record))}};
    workspace.report.warn(
        "a promote has begun and not finished; unless it is still running, reble promote finishes "
        "it, and with --abort takes it back");
  }
  Strings moved;
  for (const Drift& drift : check_drift(workspace.project(), view)) {
    if (!drift.moved) continue;
    moved.push_back(drift.table.text());
    data["drifted"].push_back({{"table", moved.back()},
                               {"kind", drift.kind()},
                               {"expected", or_null(drift.expected)},
                               {"current_main", or_null(drift.current)}});
  }
  reply.data = {{"code", code}, {"data", data}, {"edited", edited}};
  if (moved.empty()) return;
  reply.errors.emplace_back(Exit::Drift,
                            std::format("drift: {} changed on {} since the branch was built",
                                        join(moved), target.record.base_ref),
                            "reble promote rebuilds on the new data, diffs again and publishes");
}

void promote(Context& context, const Arguments& arguments, Reply& reply) {
  if (arguments.flag("abort") && (arguments.flag("dry_run") || arguments.flag("ff_only")))
    throw Error(Exit::Usage, "--abort cannot be used with --dry-run or --ff-only");
  Workspace workspace = context.workspace();
  workspace.leases = context.leases(arguments);
  CatalogView catalog = workspace.look();
  const Target target = find_target(context, catalog, arguments, reply);
  require_known(context, catalog, target);
  const PromoteOptions options{.changeset = target.binding.changeset,
                               .fast_forward_only = arguments.flag("ff_only")};
  if (!arguments.flag("dry_run")) {
    Promotion promotion;
    if (target.exists)
      promotion = arguments.flag("abort") ? abort_promote(workspace, target.record)
                                          : reble::promote(workspace, target.record, options);
    reply.data = to_json(promotion, workspace.warehouse.catalog);
    if (arguments.flag("abort")) reply.data["aborted"] = target.record.journal.is_open();
    return;
  }
  const bool resumes = target.record.journal.is_open();
  const Review review =
      target.exists && !resumes
          ? review_for_promote(workspace, BranchView(catalog, target.record), options)
          : Review();
  const char* would = review.needs_rebuild ? "re-run + fresh diff + fast-forward" : "fast-forward";
  Json tables = Json::array();
  for (const Drift& drift : review.anchors) {
    tables.push_back({{"table", drift.table.text()},
                      {"kind", drift.kind()},
                      {"pinned_base", or_null(drift.expected)},
                      {"current_main", or_null(drift.current)},
                      {"drifted", drift.moved}});
  }
  reply.data = {{"dry_run", true},
                {"preflight", tables},
                {"would", resumes ? "finish the promote that was cut off" : would},
                {"atomicity", atomicity_of(workspace.warehouse.catalog)}};
}

}  // namespace reble::handlers
