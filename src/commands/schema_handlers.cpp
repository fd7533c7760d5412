#include <format>
#include <ranges>

#include "branching/breakage.h"
#include "commands/handlers.h"
#include "migrations/check.h"
#include "migrations/workflows.h"
#include "project/sql_files/model_reader.h"

namespace reble::handlers {
namespace {

using Verb = MigrationRequest::Verb;

MigrationRequest request_from(const Arguments& arguments, Verb verb) {
  MigrationRequest request{verb, arguments.text("target"), arguments.count("steps").value_or(1)};
  if (arguments.count("steps") && !request.target.empty())
    throw Error(Exit::Usage, "--steps and --target cannot be used together");
  if (request.steps < 1) throw Error(Exit::Usage, "--steps must be at least 1");
  if (!request.target.empty()) normalize_version(request.target);
  for (const std::string& word : arguments.list("allow")) {
    if (!std::ranges::contains(allowable(), lower(word)))
      throw Error(Exit::Usage, std::format("--allow does not take '{}'", word),
                  "it takes " + join(allowable()));
    request.allowed.insert(lower(word));
  }
  return request;
}

Json tables_json(const std::vector<TableChanges>& tables) {
  Json list = Json::array();
  for (const auto& [table, notes] : tables) {
    Json changes = Json::array();
    for (const auto& [text, destructive, irreversible] : notes)
      changes.push_back(
          {{"change", text}, {"destructive", destructive}, {"irreversible", irreversible}});
    list.push_back({{"table", table.text()}, {"changes", changes}});
  }
  return list;
}

Json problems_json(const std::vector<Problem>& problems) {
  Json list = Json::array();
  for (const auto& [kind, message, hint] : problems)
    list.push_back({{"kind", kind}, {"message", message}, {"hint", hint}});
  return list;
}

Json preview_json(const Step& step, const StepPreview& shown) {
  const auto any = [&](bool ChangeNote::* flag) {
    return std::ranges::any_of(shown.tables, [&](const TableChanges& table) {
      return std::ranges::contains(table.notes, true, flag);
    });
  };
  return {{"version", shown.version},
          {"description", step.revision.description},
          {"file", step.revision.origin},
          {"previewed", shown.previewed},
          {"atomic", shown.previewed || shown.live ? Json(!shown.live) : Json()},
          {"destructive", any(&ChangeNote::destructive)},
          {"irreversible",
           any(&ChangeNote::irreversible) || (shown.previewed && is_never_undone(step.revision))},
          {"tables", tables_json(shown.tables)}};
}

// The iceberg-ops front ends have no reble.yml, and so no models.
bool has_models(Context& context) {
  return !context.caller().read_config && context.may_have_models();
}

// Adds them to the reply's data, and returns a problem for each.
std::vector<Problem> list_broken_models(Context& context, const Preview& replay, Json& data) {
  std::vector<Problem> problems;
  if (!has_models(context) || replay.steps.empty()) return problems;
  Json breaks = Json::array();
  try {
    for (const auto& [model, file, reason, revisions] :
         find_broken_models(context.workspace(), replay)) {
      breaks.push_back(
          {{"model", model}, {"file", file}, {"revisions", revisions}, {"error", reason}});
      problems.push_back({"breaking",
                          std::format("{} would break the model {}{}: {}", join(revisions), model,
                                      file.empty() ? ", which this checkout lacks" : "", reason),
                          "edit the model, then run and promote both together on a branch"});
    }
  } catch (const Error& error) {
    if (error.code() != Exit::BadModel) throw;
    problems.push_back(
        {"breaking",
         std::format("the models cannot be read, so it is not known which would break: {}",
                     error.what()),
         error.hint()});
  }
  data["breaks"] = breaks;
  if (!replay.complete() && !replay.error)
    context.report().warn(
        "the preview stopped early, so the later changes may break further models");
  return problems;
}

void refuse_to_break_models(Context& context, const Migrator& migrator,
                            const MigrationRequest& request, Json& data) {
  if (!has_models(context)) return;
  const Survey survey(migrator);
  // One that was cut off must be finished, whatever it breaks.
  if (survey.standing.unfinished()) return;
  const std::vector<Step> steps = select_steps(survey.standing, request);
  Strings messages;
  for (const Problem& problem :
       list_broken_models(context, preview_steps(migrator, survey.standing, steps), data))
    messages.push_back(problem.message);
  // A rollback is often the way out of trouble, and is not held up.
  if (request.allowed.contains("breaking") || request.verb == Verb::Rollback) {
    for (const std::string& message : messages) migrator.report.warn(message);
  } else if (!messages.empty()) {
    throw Error(join(messages, "\n") + "\nnothing was applied",
                "edit the models, then run and promote both together on a branch; --allow breaking "
                "goes ahead");
  }
}

void show_plan(Context& context, const Migrator& migrator, const MigrationRequest& request,
               Reply& reply) {
  const Survey survey(migrator);
  std::vector<Step> steps = select_steps(survey.standing, request);
  for (Step& step : steps) {
    if (step.revision.is_python) check_loads(migrator, step);
  }
  reply.errors = refusals(survey.standing, request, !steps.empty(), migrator.report);
  const Preview replay = preview_steps(migrator, survey.standing, steps);
  reply.data = {{"namespace", migrator.space}, {"dry_run", true}, {"revisions", Json::array()}};
  for (const auto& [step, shown] : std::views::zip(steps, replay.steps))
    reply.data["revisions"].push_back(preview_json(step, shown));
  list_broken_models(context, replay, reply.data);
  if (!replay.error) return;
  // A Python revision may count on a hook, which a preview does not run.
  if (replay.raised_by_revision && request.verb == Verb::Migrate) {
    migrator.report.warn(
        std::format("the preview stopped at {}: {}", replay.error->type(), replay.error->what()));
  } else {
    reply.errors.push_back(*replay.error);
  }
}

void change(Context& context, const Arguments& arguments, Reply& reply, Verb verb,
            const char* key) {
  const MigrationRequest request = request_from(arguments, verb);
  const Migrator migrator = context.migrator(arguments);
  if (arguments.flag("dry_run")) {
    show_plan(context, migrator, request, reply);
    return;
  }
  std::vector<StepResult> done;
  reply.data = {{"namespace", migrator.space}, {key, Json::array()}};
  try {
    if (verb != Verb::Stamp) refuse_to_break_models(context, migrator, request, reply.data);
    carry_out(migrator, request, done);
  } catch (const Error& error) {
    reply.errors.push_back(error);
  }
  for (const auto& [version, description, atomic, tables] : done)
    reply.data[key].push_back({{"version", version},
                               {"description", description},
                               {"atomic", atomic},
                               {"tables", tables_json(tables)}});
}

}  // namespace

void schema_plan(Context& context, const Arguments& arguments, Reply& reply) {
  const MigrationRequest request = request_from(arguments, Verb::Migrate);
  show_plan(context, context.migrator(arguments), request, reply);
}

void schema_migrate(Context& context, const Arguments& arguments, Reply& reply) {
  change(context, arguments, reply, Verb::Migrate, "applied");
}

void schema_rollback(Context& context, const Arguments& arguments, Reply& reply) {
  change(context, arguments, reply, Verb::Rollback, "rolled_back");
}

void schema_stamp(Context& context, const Arguments& arguments, Reply& reply) {
  change(context, arguments, reply, Verb::Stamp, "stamped");
}

void schema_status(Context& context, const Arguments& arguments, Reply& reply) {
  const Migrator migrator = context.migrator(arguments);
  const Survey survey(migrator);
  const Standing& standing = survey.standing;
  const HistoryRows& rows = standing.records().rows;
  Json revisions = Json::array();
  const auto add = [&](const std::string& version, const std::string& description,
                       const Json& file) {
    const bool has_row = rows.contains(version);
    revisions.push_back({{"version", version},
                         {"description", description},
                         {"status", has_row ? rows.at(version).status : "pending"},
                         {"applied_at", has_row ? Json(rows.at(version).applied_at) : Json()},
                         {"file", file}});
  };
  for (const Revision& revision : standing.revisions())
    add(revision.version, revision.description, revision.origin);
  Json current;
  for (const auto& [version, row] : rows) {
    if (standing.find(version) == nullptr) add(version, row.description.value_or(""), nullptr);
    if (row.status == kApplied) current = version;
  }
  reply.data = {{"namespace", migrator.space},
                {"folder", migrator.settings.folder.string()},
                {"current", current},
                {"revisions", revisions},
                {"problems", problems_json(standing.problems())}};
  for (const auto& [kind, message, hint] : standing.problems()) {
    if (kind == "duplicate") {
      reply.errors.emplace_back(message, hint);
    } else if (kind != "missing") {
      migrator.report.warn(message);
    }
  }
  if (const auto& open = standing.unfinished(); open && !open->live && !open->is_recorded)
    migrator.report.warn(
        std::format("{} is partly done; unless it is still running, {} finishes it", open->version,
                    open->upgrade ? "migrate" : "rollback"));
}

void schema_history(Context& context, const Arguments& arguments, Reply& reply) {
  const Migrator migrator = context.migrator(arguments);
  History history(migrator.warehouse, migrator.engine, migrator.settings.meta_space);
  const Records records = Records::load(migrator, history);
  reply.data = {{"namespace", migrator.space}, {"history", Json::array()}};
  for (const auto& [version, row] : records.rows) {
    const RevisionRecord record = records.ledger.record(records.rows, version);
    const auto if_known = [](const std::string& text) {
      return text.empty() ? Json() : Json(text);
    };
    Json entry = to_json(row);
    entry.update({{"author", if_known(record.author)},
                  {"attempts", record.attempts},
                  {"checksum", if_known(record.checksum)}});
    reply.data["history"].push_back(entry);
  }
}

void schema_check(Context& context, const Arguments& arguments, Reply& reply) {
  const Migrator migrator = context.migrator(arguments);
  const std::vector<Contract> contracts = project_contracts(context, arguments, migrator);
  const Survey survey(migrator);
  std::vector<Problem> problems = check_migrations(migrator, survey.standing, contracts);
  Json broken = Json::object();
  if (has_models(context) && !survey.standing.unfinished() &&
      !std::ranges::contains(problems, "invalid", &Problem::kind))
    problems.append_range(
        list_broken_models(context, preview(migrator, survey.standing.pending("")), broken));
  reply.data = {{"namespace", migrator.space},
                {"revisions", survey.files.revisions.size()},
                {"pending", survey.standing.pending("").size()},
                {"contracts", contracts.size()},
                {"problems", problems_json(problems)}};
  reply.data.update(broken);
  for (const Problem& problem : problems)
    reply.errors.emplace_back(Exit::Drift, problem.message, problem.hint);
}

}  // namespace reble::handlers
