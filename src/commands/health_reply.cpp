#include "commands/health_reply.h"

#include "branching/health.h"

namespace reble {
namespace {

BranchView production_view(const Workspace& workspace, CatalogView& catalog, const Target& target) {
  const std::string& base = target.is_base ? target.record.name : workspace.settings.default_base;
  return {catalog, {.name = base, .base_ref = base}};
}

Json time_or_null(std::optional<int64_t> ms) { return ms ? Json(iso_time(*ms)) : Json(); }

Json seconds_or_null(std::optional<int64_t> ms) { return ms ? Json(*ms / 1000) : Json(); }

Json describe_ages(const std::vector<InputAge>& ages) {
  static constexpr std::array kStatuses{"unlimited", "fresh", "unknown", "warning", "error"};
  Json list = Json::array();
  for (const InputAge& age : ages) {
    const AgeLimit limit = age.limit != nullptr ? *age.limit : AgeLimit();
    list.push_back({{"table", age.table.text()},
                    {"status", kStatuses.at(static_cast<size_t>(age.status))},
                    {"newest", time_or_null(age.newest_ms)},
                    {"age_seconds", age.newest_ms ? Json(age.age_ms / 1000) : Json()},
                    {"exact", age.is_exact},
                    {"column", age.is_by_column ? Json(limit.column) : Json()},
                    {"warn_seconds", seconds_or_null(limit.warn_ms)},
                    {"error_seconds", seconds_or_null(limit.error_ms)}});
  }
  return list;
}

void complain_of_ages(const std::vector<InputAge>& ages, const Target& target, Report& report,
                      Reply& reply) {
  // Outside git, and in the nightly job, this change-set is all that stands for the base.
  const bool is_about_base =
      target.is_base || (!target.exists && !target.named && target.binding.changeset == "local");
  Strings errors;
  for (const InputAge& age : ages) {
    if (age.status == InputAge::Status::Error && is_about_base) {
      errors.push_back(age.complaint);
    } else if (!age.complaint.empty()) {
      report.warn(age.complaint);
    }
  }
  if (!errors.empty())
    reply.errors.emplace_back(
        Exit::Blocked, join(errors, "\n"),
        "see to the job that loads it, or correct freshness in reble.yml; this stops no run or "
        "promote");
}

Json describe_failure(const Workspace& workspace, const RefreshTrouble& trouble) {
  const RefreshFailure& failure = trouble.failure;
  Json models = Json::array();
  for (const auto& [table, reason] : failure.models) {
    const Model* model = workspace.project().find(table);
    models.push_back({{"model", model != nullptr ? model->name : short_name(workspace, table)},
                      {"reason", reason}});
  }
  return {{"at", iso_time(failure.at_ms)},
          {"since", iso_time(failure.since_ms)},
          {"attempts", failure.attempts},
          {"author", failure.author},
          {"cut_off", trouble.was_cut_off},
          {"reason", failure.reason.empty() ? Json() : Json(failure.reason)},
          {"models", models},
          {"more_models", failure.more_models}};
}

std::set<TableName> with_all_they_read(const Project& project, std::set<TableName> tables) {
  for (const Model* model : project.models() | std::views::reverse) {
    if (tables.contains(model->table))
      tables.insert_range(model->inputs | std::views::transform(&Input::table));
  }
  return tables;
}

}  // namespace

void add_health(Context& context, CatalogView& catalog, const Target& target, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const BranchView base = production_view(workspace, catalog, target);
  const std::vector<InputAge> ages =
      input_ages(workspace, base, context.config().freshness, AgeSource::Metadata);
  complain_of_ages(ages, target, workspace.report, reply);
  if (target.exists) return;
  Json behind = Json::array();
  for (const auto& [model, reason, since_ms] : models_behind(workspace, base)) {
    const auto lag_ms = since_ms.transform(
        [&](int64_t ms) { return std::max<int64_t>(workspace.warehouse.clock() - ms, 0); });
    behind.push_back({{"model", model->name},
                      {"reason", reason},
                      {"since", time_or_null(since_ms)},
                      {"behind_seconds", seconds_or_null(lag_ms)}});
  }
  const auto trouble = last_failed_refresh(workspace, base);
  reply.data["health"] = {
      {"base", base.record().name},
      {"behind", behind},
      {"failed_refresh", trouble ? describe_failure(workspace, *trouble) : Json()},
      {"running", is_being_refreshed(workspace, base)},
      {"inputs", describe_ages(ages)}};
}

void add_freshness(Context& context, CatalogView& catalog, const Target& target,
                   const std::optional<std::set<TableName>>& models, Reply& reply) {
  if (context.config().freshness.empty()) return;
  const Workspace& workspace = context.workspace();
  const auto only = models.transform([&](const std::set<TableName>& tables) {
    return with_all_they_read(workspace.project(), tables);
  });
  const std::vector<InputAge> ages =
      input_ages(workspace, production_view(workspace, catalog, target), context.config().freshness,
                 AgeSource::Rows, only);
  reply.data["freshness"] = describe_ages(ages);
  complain_of_ages(ages, target, workspace.report, reply);
}

}  // namespace reble
