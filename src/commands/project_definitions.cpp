#include "commands/project_definitions.h"

#include <format>

#include "commands/variables.h"
#include "engine/dialect.h"
#include "project/sql_files/definition_files.h"

namespace reble {
namespace {

// Only dbt reads its variables, so a branch keeps them as one, as they were typed.
constexpr const char* kAllDbtVariables = "dbt_vars";

Properties kept_by_branch(Context& context) {
  const Workspace& workspace = context.workspace();
  const Arguments& arguments = context.arguments();
  const ChangeSet changeset = context.change_set(arguments, workspace.settings.default_base);
  if (arguments.flag("reset_variables") ||
      (arguments.flag("refresh") && names_nightly_job(changeset)))
    return {};
  CatalogView catalog(workspace.warehouse.catalog, workspace.settings.space, {});
  return resolve_target(workspace, catalog, changeset, {}).record.variables;
}

}  // namespace

Definitions definitions_for(Context& context) {
  const Config& config = context.config();
  DefinitionFiles files = read_definition_files(config.folders);
  files.definitions.append_range(config.variables);
  Definitions definitions = gathered(files.definitions);
  Properties typed = typed_variables(context.arguments().list("variables"));
  if (files.mention_variables || !config.variables.empty()) {
    for (const auto& [name, value] : kept_by_branch(context)) {
      if (typed.try_emplace(name, value).second &&
          (context.command_name() == "run" || context.command_name() == "status"))
        context.report().warn(std::format(
            "the branch keeps --var {}={} from an earlier run; reble run --reset-vars drops it",
            name, value));
    }
  }
  for (const auto& [name, value] : typed) definitions.set(typed_variable(name, value));
  if (!definitions.empty() && config.engine.dialect != kDuckDbDialect)
    throw Error(Exit::BadModel,
                std::format("{}: macros, variables and inline models are for DuckDB's dialect, and "
                            "lineage.dialect is {}",
                            files.definitions.empty() ? "--var" : files.definitions[0]->file,
                            config.engine.dialect),
                "remove it, or write the project in DuckDB's SQL");
  definitions.may_lack_values = !context.takes_variables();
  return definitions;
}

Strings dbt_variables_in(const Properties& kept) {
  return parse_json(property(kept, kAllDbtVariables, "[]")).get<Strings>();
}

Strings dbt_variables_for(Context& context) {
  Strings typed = context.arguments().list("variables");
  refuse_long_variables(typed);
  if (!typed.empty()) return typed;
  typed = dbt_variables_in(kept_by_branch(context));
  if (!typed.empty() && (context.command_name() == "run" || context.command_name() == "status"))
    context.report().warn(std::format(
        "the branch keeps --vars {} from an earlier run; reble run --reset-vars drops it",
        join(typed, " ")));
  return typed;
}

Definitions dbt_definitions(const DefinitionList& inline_models, const Strings& variables) {
  Definitions definitions = gathered(inline_models);
  if (!variables.empty()) definitions.set(typed_variable(kAllDbtVariables, dump_json(variables)));
  return definitions;
}

void refuse_idle_variables(Context& context, const Project& project) {
  Properties idle = typed_variables(context.arguments().list("variables"));
  for (const DefinitionPtr& declared : context.config().variables)
    idle.erase(lower(declared->name));
  for (const Model* model : idle.empty() ? ModelList() : project.with_inline_models()) {
    for (const DefinitionPtr& used : model->uses) {
      if (used->kind == Definition::Kind::Variable) idle.erase(lower(used->name));
    }
  }
  if (idle.empty()) return;
  throw Error(Exit::Usage,
              std::format("--var sets {}, which no model uses and reble.yml does not have",
                          idle.begin()->first),
              "correct the name; or, if only checks use it, give it a value under variables:");
}

}  // namespace reble
