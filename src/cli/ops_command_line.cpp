#include <CLI/CLI.hpp>

#include <format>

#include "base/version.h"
#include "cli/command_line.h"

namespace reble {
namespace {

void add_settings(CLI::App& root, Properties& settings) {
  const auto options = std::to_array<std::pair<std::string, const char*>>(
      {{"catalog", "sqlite, glue, rest, hive or s3tables."},
       {"catalog_name", "A catalog of .pyiceberg.yaml or PYICEBERG_CATALOG__*."},
       {"namespace", "The namespace whose tables are migrated."},
       {"db_path", "For sqlite. Default: local_data/iceberg_catalog.db."},
       {"warehouse",
        "For sqlite, a directory; default: local_data/iceberg_warehouse. Otherwise the catalog's "
        "property."},
       {"migrations_dir", "Default: migrations."},
       {"config", "Default: iceberg-ops.yaml."}});
  for (const auto& [key, help] : options) {
    root.add_option_function<std::string>(
        "--" + replace_all(key, "_", "-"),
        [&settings, key](const std::string& value) { settings[key] = value; }, help);
  }
}

void add_verb(CLI::App& root, const Command& command, OpsCommandLine& line) {
  const std::string verb = command.name.substr(command.name.find(' ') + 1);
  CLI::App* app = root.add_subcommand(verb, command.summary);
  if (verb == "status") app->alias("current");
  for (Parameter parameter : command.parameters) {
    if (parameter.name == "format") parameter.help = "Default: py.";
    if (parameter.name != "namespace") add_parameter(*app, parameter, line.arguments);
  }
  if (verb == "revision")
    app->add_flag_callback(
        "--no-autogenerate", [&line] { line.arguments.erase("autogenerate"); },
        "Write a skeleton. The default.");
  app->subcommand_fallthrough(false)->preparse_callback(
      [&](size_t /*remaining*/) { line.command = &command; });
}

// With the flags of one of reble's commands, less those named.
CLI::App* add_alias(CLI::App& root, const char* verb, const Command& command,
                    const Strings& left_out, OpsCommandLine& line) {
  CLI::App* app = root.add_subcommand(verb, command.summary);
  for (const Parameter& parameter : command.parameters) {
    if (!std::ranges::contains(left_out, parameter.name))
      add_parameter(*app, parameter, line.arguments);
  }
  return app->subcommand_fallthrough(false)->preparse_callback(
      [&](size_t /*remaining*/) { line.command = &command; });
}

void add_data_verbs(CLI::App& root, OpsCommandLine& line) {
  CLI::App* copy =
      add_alias(root, "migrate-data", command_named("copy"), {"source", "destination"}, line);
  copy->add_flag("--quiet", line.quiet, "Print no progress.");
  for (const char* flag : {"--src-namespace", "--dst-namespace", "--src-table"})
    copy->get_option(flag)->required();
  CLI::App* policies = add_alias(root, "run-policies", command_named("maintain policies"),
                                 {"tables", "namespace", "policies"}, line);
  policies
      ->add_option_function<std::string>(
          "--target-namespace",
          [&](const std::string& space) { line.settings["namespace"] = space; })
      ->required();
  policies
      ->add_option_function<std::string>(
          "--target-table",
          [&](const std::string& table) { line.arguments["tables"] = Strings{table}; })
      ->required();
  for (const char* flag : {"--polaris-url", "--polaris-catalog"})
    policies->get_option(flag)->required();
}

}  // namespace

OpsCommandLine parse_ops_command_line(const Strings& words) {
  OpsCommandLine line;
  CLI::App root(
      "Schema migrations for Apache Iceberg. The same as reble schema, set up by flags and "
      "iceberg-ops.yaml.",
      "iceberg-ops");
  root.fallthrough()->require_subcommand(0, 1);
  root.set_version_flag("--version", std::format("iceberg-ops {}", kVersion));
  root.add_flag("--json", line.json, "Print one JSON envelope, as reble does.");
  add_settings(root, line.settings);
  CLI::App* init =
      root.add_subcommand("init", "Write iceberg-ops.yaml and the migrations directory");
  add_parameter(*init, {"force", "--force", Parameter::Type::Flag, "Write over existing files."},
                line.arguments);
  for (const Command& command : commands()) {
    if (command.name.starts_with("schema ")) add_verb(root, command, line);
  }
  add_data_verbs(root, line);
  try {
    root.parse(Strings(words.rbegin(), words.rend()));
    if (line.command == nullptr && !init->parsed()) line.text = root.help();
  } catch (const CLI::CallForVersion& version) {
    line.text = std::format("{}\n", version.what());
  } catch (const CLI::CallForHelp&) {
    line.text = root.help();
  } catch (const CLI::ParseError& error) {
    line.error = Error(Exit::Usage, error.what(), "see iceberg-ops --help");
    line.json = std::ranges::contains(words, "--json");
  }
  return line;
}

}  // namespace reble
