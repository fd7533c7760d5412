#pragma once

#include "branching/change_set.h"
#include "commands/command.h"
#include "commands/config.h"
#include "project/git.h"

namespace reble {

struct Lake;

// The parts that one command needs, each made when first asked for.
class Context {
 public:
  Context(const Caller& caller, Report& report);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] const Caller& caller() const { return caller_; }
  [[nodiscard]] Report& report() const { return report_; }
  // From --config, else the nearest reble.yml at or above the caller's folder.
  [[nodiscard]] fs::path config_file() const;
  const Config& config();
  const Warehouse& warehouse();
  Engine& engine();
  // Before the first call of `engine`.
  void choose_engine(std::optional<EngineKind> kind) { chosen_engine_ = kind; }
  // Before the first call of `workspace`, since the values of variables depend on both.
  void begin(const Command& command, const Arguments& arguments);
  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] std::string_view command_name() const;
  [[nodiscard]] bool takes_variables() const;
  [[nodiscard]] std::shared_ptr<PythonHost> start_python() const;
  const Workspace& workspace();
  // Null for a project of plain SQL files.
  DbtProject* dbt();
  // Without reading them, where that can be told.
  bool may_have_models();
  // With the wait for leases that the command was given.
  Workspace workspace_for(const Arguments& arguments);
  Migrator migrator(const Arguments& arguments);
  LeaseSettings leases(const Arguments& arguments);
  // A file that the caller named. An agent may name only those within the project.
  fs::path input_path(const std::string& given);
  // Null outside git, and when git_sync is off.
  const GitCheckout* git();
  // Knows the models by their headers alone, so that a broken query stops nothing.
  TableNames table_names();
  // Knows no models: a bare name is in the default namespace.
  TableNames catalog_names();
  // Otherwise making a catalog is warned of, since a mistyped path looks like an empty warehouse.
  void expect_new_catalog() { expects_new_catalog_ = true; }

  // In place of one that cannot be reached. It ends any earlier `workspace`.
  void use_empty_catalog();

  // The flag, else REBLE_CHANGE_SET, else the git branch, else "local" without git_sync.
  // `fallback` stands in where there is none, which is otherwise an error.
  ChangeSet change_set(const Arguments& arguments, const std::string& fallback = {});
  // The envelope's "branch".
  Json describe(const ChangeSet& changeset, const std::string& data_branch);

 private:
  struct Parts;

  [[nodiscard]] std::string user() const { return property(caller_.environment, "USER", "user"); }
  std::optional<std::string> git_branch();
  [[nodiscard]] std::string profile() const;

  const Caller& caller_;
  Report& report_;
  const Command* command_ = nullptr;
  Arguments arguments_{Json::object()};
  std::optional<Config> config_;
  std::optional<std::unique_ptr<GitCheckout>> git_;
  std::unique_ptr<Lake> lake_;
  std::unique_ptr<Engine> engine_;
  std::shared_ptr<PythonHost> python_;
  std::unique_ptr<Parts> parts_;
  std::optional<EngineKind> chosen_engine_;
  bool expects_new_catalog_ = false;
};

}  // namespace reble
