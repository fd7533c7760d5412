#include "commands/context.h"

#include <format>

#include "branching/renaming.h"
#include "commands/dbt_config.h"
#include "commands/lake.h"
#include "commands/project_definitions.h"
#include "commands/variables.h"
#include "dbt/dbt_baseline.h"
#include "project/sql_files/baseline.h"
#include "project/view_inputs.h"
#include "storage/any_storage.h"

namespace reble {

struct Context::Parts {
  Parts(Context& context, const Config& config)
      : baseline(config.dbt ? dbt_baseline(context, config) : sql_baseline(context, config)),
        sources(config.dbt ? dbt_loader(context, config) : sql_loader(context, config), *baseline),
        workspace{
            {context.warehouse(), context.engine(), sources, context.report(), config.increments},
            config.branching,
            {.user = context.user(),
             .author = first_property(context.caller_.environment,
                                      {"REBLE_AUTHOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN"},
                                      context.user()),
             .leases = config.leases},
            [&] { return context.migrator(Arguments(Json::object())); }} {
    if (config.dbt) workspace.loaded_tests = [&] { return context.dbt()->unit_tests(); };
  }

  std::unique_ptr<GitBaseline> sql_baseline(Context& context, const Config& config) {
    return std::make_unique<SqlFilesBaseline>(
        reader.emplace(context.engine(), config.cache_folder() / "cache/parsed-models"),
        [&] { return context.git(); }, config.folders,
        PastContext{.config_file = context.config_file(),
                    .variables_in =
                        [&](std::string_view bytes) {
                          return read_variables(bytes, kConfigFile, context.profile(),
                                                context.caller_.environment);
                        },
                    .today = [this]() -> const Definitions& { return sources.definitions(); }});
  }

  [[nodiscard]] Project with_views(Project project) const {
    return with_views_written_out(std::move(project), workspace.engine,
                                  workspace.warehouse.catalog);
  }

  Loader sql_loader(Context& context, const Config& config) {
    return {.project =
                [&] {
                  Project project = load_sql_project(
                      *reader, config.folders, context.catalog_names(), sources.definitions());
                  if (context.command_name() == "run") refuse_idle_variables(context, project);
                  return with_views(std::move(project));
                },
            .checks = [&] { return load_check_files(config.folders); },
            .definitions = [&] { return definitions_for(context); },
            .layers =
                [&] {
                  return with_views(load_sql_layers(
                      *reader, config.folders, context.catalog_names(), sources.definitions()));
                },
            .settle = [this](Project& project) { follow_renames(workspace, project); }};
  }

  static std::unique_ptr<GitBaseline> dbt_baseline(Context& context, const Config& config) {
    return std::make_unique<DbtBaseline>([&]() -> DbtProject& { return *context.dbt(); },
                                         [&] { return context.git(); }, config.root,
                                         config.dbt->folder);
  }

  // It follows no renames: dbt gives a model with a new name a new table.
  Loader dbt_loader(Context& context, const Config& config) {
    return {.project = [&] { return context.dbt()->project(context.catalog_names()); },
            .checks =
                [&] {
                  std::vector<Check> checks = context.dbt()->checks(sources.project().names());
                  checks.append_range(load_check_files(config.folders));
                  return checks;
                },
            .definitions =
                [&] { return dbt_definitions(context.dbt()->inline_models(), dbt_variables); },
            .layers = [&] { return context.dbt()->layers(context.catalog_names()); }};
  }

  std::optional<ModelReader> reader;
  std::optional<DbtProject> dbt;
  Strings dbt_variables;
  std::unique_ptr<GitBaseline> baseline;
  ProjectSources sources;
  Workspace workspace;
};

Context::Context(const Caller& caller, Report& report) : caller_(caller), report_(report) {}

Context::~Context() = default;

fs::path Context::config_file() const {
  if (!caller_.config_path.empty())
    return (caller_.folder / caller_.config_path).lexically_normal();
  for (fs::path folder = caller_.folder; folder != folder.parent_path();
       folder = folder.parent_path()) {
    if (std::error_code ignored; fs::exists(folder / kConfigFile, ignored))
      return folder / kConfigFile;
  }
  return caller_.folder / kConfigFile;
}

void Context::begin(const Command& command, const Arguments& arguments) {
  command_ = &command;
  arguments_ = arguments;
}

std::string_view Context::command_name() const {
  return command_ != nullptr ? std::string_view(command_->name) : "";
}

bool Context::takes_variables() const {
  return command_ != nullptr &&
         std::ranges::contains(command_->parameters, "variables", &Parameter::name);
}

std::string Context::profile() const {
  return caller_.profile.empty() ? property(caller_.environment, "REBLE_PROFILE") : caller_.profile;
}

const Config& Context::config() {
  if (!config_ && caller_.read_config) config_ = caller_.read_config(report_);
  if (!config_) config_ = load_config(config_file(), profile(), caller_.environment, report_);
  return *config_;
}

std::shared_ptr<PythonHost> Context::start_python() const {
  if (!caller_.python) throw Error("this needs Python, and the caller has none");
  return caller_.python();
}

const Warehouse& Context::warehouse() {
  if (lake_) return lake_->warehouse;
  const fs::path file = sqlite_file(config().catalog);
  const bool is_new = !file.empty() && !fs::exists(file);
  lake_ = std::make_unique<Lake>(config(), caller_.environment, [&] { return start_python(); });
  lake_->catalog->warn_through(report_);
  if (is_new && !expects_new_catalog_ && !caller_.read_config)
    report_.warn(
        std::format("there was no catalog at {}, so an empty one was made", file.string()));
  return lake_->warehouse;
}

void Context::use_empty_catalog() {
  parts_.reset();
  Config empty = config();
  empty.catalog = {{"type", "sql"}, {"uri", "sqlite:///:memory:"}};
  lake_ = std::make_unique<Lake>(empty, caller_.environment, [&] { return start_python(); });
}

Engine& Context::engine() {
  if (engine_) return *engine_;
  EngineOptions options = config().engine;
  options.chosen = chosen_engine_;
  options.start_python = [command = caller_.interpreter,
                          is_native = options.dialect == kDuckDbDialect]() mutable {
    command.module = "reble._engines.worker";
    command.extra = is_native ? "spark" : "dialects";
    command.dies_with_thread = false;  // Any thread may be the first to need it.
    command.is_concurrent = true;
    return std::make_shared<PythonProcess>(command);
  };
  engine_ = std::make_unique<Engine>(std::move(options));
  return *engine_;
}

const Workspace& Context::workspace() {
  if (!parts_) parts_ = std::make_unique<Parts>(*this, config());
  return parts_->workspace;
}

DbtProject* Context::dbt() {
  if (!config().dbt) return nullptr;
  workspace();
  if (parts_->dbt) return &*parts_->dbt;
  parts_->dbt_variables = dbt_variables_for(*this);
  return &parts_->dbt.emplace(
      engine(), *config().dbt, config().folders.placement,
      std::make_unique<DbtCompilation>(dbt_worker_settings(config(), parts_->dbt_variables),
                                       caller_.environment, dbt_worker(caller_.interpreter)));
}

bool Context::may_have_models() {
  return config().dbt || !find_sql_files(config().folders.models).empty() ||
         fs::exists(config().folders.seeds.path);
}

Workspace Context::workspace_for(const Arguments& arguments) {
  Workspace own = workspace();
  own.actor.leases = leases(arguments);
  own.increments.chosen = increment_use_named(arguments.text("incremental"));
  own.increments.verifies = arguments.flag("verify");
  own.migrator = [this, arguments] { return migrator(arguments); };
  return own;
}

LeaseSettings Context::leases(const Arguments& arguments) {
  LeaseSettings settings = config().leases;
  if (const auto seconds = arguments.count("lease_wait"))
    settings.wait_ms = std::min<int64_t>(*seconds, INT32_MAX) * 1000;
  return settings;
}

Migrator Context::migrator(const Arguments& arguments) {
  // The iceberg-ops front ends know nothing of models, and models that cannot be read may be any.
  const auto has_model = [this](const TableName& table) {
    try {
      return caller_.read_config ||
             (may_have_models() && workspace().project().find(table) != nullptr);
    } catch (const Error& error) {
      if (error.code() != Exit::BadModel) throw;
      return true;
    }
  };
  return {
      .warehouse = warehouse(),
      .engine = engine(),
      .report = report_,
      .catalog_name = config().catalog_name,
      .space = arguments.text("namespace", config().branching.space),
      .root = config().root,
      .settings = config().migrations,
      .lease = leases(arguments),
      .user = user(),
      .python = [this]() -> PythonHost& { return *(python_ ? python_ : python_ = start_python()); },
      .catalog_address = catalog_address(config()),
      .has_model = has_model};
}

fs::path Context::input_path(const std::string& given) {
  if (given.contains("://"))
    throw Error(Exit::Usage, std::format("{} is not a local path", given),
                "only files on this machine can be named here");
  const fs::path path = fs::weakly_canonical(caller_.folder / given);
  const fs::path relative = path.lexically_relative(fs::weakly_canonical(config().root));
  if (caller_.confined && (relative.empty() || *relative.begin() == "..")) {
    throw Error(Exit::Usage, std::format("{} is outside the project", given),
                "copy it into the project's folder first");
  }
  return path;
}

const GitCheckout* Context::git() {
  if (!git_) git_ = config().git_sync ? GitCheckout::open(config().root) : nullptr;
  return git_->get();
}

TableNames Context::table_names() {
  TableNames names = catalog_names();
  for (const std::string& name : dbt() != nullptr
                                     ? Strings(std::from_range, dbt()->names() | std::views::values)
                                     : declared_names(config().folders)) {
    const TableName spelt = table_called(name, names.default_space());
    names.add_model(names.resolve({spelt.space, spelt.name}));
  }
  return names;
}

TableNames Context::catalog_names() {
  return {config().catalog_name, config().branching.space, warehouse().catalog};
}

std::optional<std::string> Context::git_branch() {
  if (git() == nullptr) return std::nullopt;
  if (auto branch = git()->branch()) return branch;
  // A pull request from a fork's own main must not pass for ours.
  if (const std::string head = property(caller_.environment, "GITHUB_HEAD_REF"); !head.empty()) {
    return head == config().branching.default_base ? "pull-request/" + head : head;
  }
  const std::string name = property(caller_.environment, "CI_COMMIT_REF_NAME");
  const bool merge_request = caller_.environment.contains("CI_MERGE_REQUEST_IID");
  if (merge_request && name == config().branching.default_base) return "merge-request/" + name;
  return name.empty() ? std::nullopt : std::optional(name);
}

ChangeSet Context::change_set(const Arguments& arguments, const std::string& fallback) {
  const std::string branch = arguments.text("branch");
  if (std::string id = arguments.text("change_set"); !id.empty())
    return {
        std::move(id), "explicit", branch,
        git_branch().value_or(config().branching.default_base) != config().branching.default_base};
  if (std::string id = property(caller_.environment, "REBLE_CHANGE_SET"); !id.empty())
    return {std::move(id), "env", branch};
  if (!config().git_sync) return {"local", "default", branch};
  if (const auto id = git_branch()) return {*id, "git", branch};
  if (!branch.empty() || !fallback.empty())
    return {branch.empty() ? fallback : branch, "explicit", branch};
  throw Error(Exit::Usage,
              git() != nullptr ? "git's HEAD is detached, so no branch names this change"
                               : "this is not a git checkout, so no branch names this change",
              git() != nullptr
                  ? "pass --change-set ID, or set REBLE_CHANGE_SET"
                  : "pass --change-set ID, or set branching.git_sync to false in reble.yml");
}

Json Context::describe(const ChangeSet& changeset, const std::string& data_branch) {
  return {{"git", or_null(git_branch())}, {"data", data_branch}, {"changeset", changeset.id}};
}

}  // namespace reble
