#include <format>

#include "commands/doctor.h"
#include "migrations/revision.h"

namespace reble {
namespace {

// The extra that brings PyIceberg with this catalog's driver.
std::string extra_of_catalog(const Properties& catalog) {
  std::string type = catalog_type(catalog);
  if (std::ranges::contains(Strings{"rest", "glue", "hive", "dynamodb", "bigquery"}, type))
    return type;
  return property(catalog, "uri").starts_with("postgres") ? "postgres" : "sqlite";
}

bool has_python_revisions(const fs::path& folder) {
  std::error_code ignored;
  return std::ranges::any_of(
      fs::recursive_directory_iterator(folder, ignored), [](const fs::directory_entry& file) {
        return file.path().extension() == ".py" && !version_of(file.path()).empty();
      });
}

// A model's header may ask for it. dbt would have to compile the project to tell.
bool has_spark_models(Context& context, Checkup& checkup) {
  if (context.config().dbt || !context.may_have_models()) return false;
  bool found = false;
  checkup.run("models", Checkup::Need::Sometimes, [&] {
    const ModelList& models = context.workspace().project().models();
    found = std::ranges::any_of(
        models, [](const auto& model) { return model->engine == EngineKind::Spark; });
    return counted(std::ssize(models), "model") + " can be read";
  });
  return found;
}

}  // namespace

void check_python_extras(Context& context, Checkup& checkup, bool is_connected,
                         bool through_pyiceberg) {
  const Config& config = context.config();
  bool needs_any = false;
  const auto need = [&](const std::string& name, const std::string& extra, Json request) {
    needs_any = true;
    PythonCommand command = context.caller().interpreter;
    command.module = "reble._needs";
    command.extra = extra;
    request["extra"] = extra;
    return checkup.run(name, Checkup::Need::Always,
                       [&] { return PythonProcess(command).ask(request).get<std::string>(); });
  };
  const std::string own_extra = extra_of_catalog(config.catalog);
  if (through_pyiceberg) need("pyiceberg", own_extra, {{"op", "catalog"}});
  if (has_python_revisions(config.migrations.folder))
    need("python revisions", own_extra, {{"op", "revisions"}});
  if (config.dbt) need("dbt", "dbt", {{"op", "dbt"}});
  const bool can_parse =
      config.engine.dialect == kDuckDbDialect ||
      need("dialect", "dialects", {{"op", "dialect"}, {"name", config.engine.dialect}});
  if (config.engine.preferred == EngineKind::Spark ||
      (is_connected && can_parse && has_spark_models(context, checkup)))
    need("spark", config.engine.spark.mode() == "connect" ? "spark-connect" : "spark",
         {{"op", "spark"}});
  if (!needs_any) checkup.pass("python", "this project needs none");
}

}  // namespace reble
