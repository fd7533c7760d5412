#include "commands/config.h"

#include <format>

#include "base/threads.h"
#include "base/yaml.h"
#include "catalog/property_names.h"
#include "commands/dbt_config.h"
#include "commands/diff_config.h"
#include "commands/layout_config.h"
#include "commands/variables.h"

namespace reble {
namespace {

void read_catalog(ConfigTree& tree, const Environment& environment, Config& config) {
  config.catalog_name = tree.text("warehouse.catalog.name", "reble");
  config.catalog =
      read_pyiceberg_catalogs(config.root, environment).by_name[lower(config.catalog_name)];
  for (const auto& [key, value] : tree.flat("warehouse.catalog")) config.catalog[key] = value;
  for (const std::string key : {"type", "uri", "warehouse"}) {
    config.catalog[key] = tree.text("warehouse.catalog." + key, property(config.catalog, key));
  }
  std::erase_if(config.catalog, [](const auto& entry) { return entry.second.empty(); });
  if (property(config.catalog, "uri").starts_with("jdbc:postgresql://"))
    config.catalog["uri"].erase(0, std::string_view("jdbc:").size());
  const std::string type = config.catalog["type"] = catalog_type(config.catalog);
  if (type.empty())
    throw tree.invalid("warehouse.catalog.type", "is missing", "for a local catalog, use sql");
  const CatalogType* known = find_catalog_type(type);
  if (known == nullptr)
    throw tree.invalid("warehouse.catalog.type",
                       std::format("is '{}', which is not supported", type), catalog_choices());
  if (known->find_uri_fault != nullptr) {
    if (const auto fault = known->find_uri_fault(config.catalog))
      throw tree.invalid("warehouse.catalog.uri", fault->what(), fault->hint());
  }
  for (const auto& [name, full_name] : known->short_names) {
    if (config.catalog.contains(name))
      config.catalog.try_emplace(full_name, config.catalog.at(name));
  }
  make_paths_absolute(config.catalog, config.root);
}

// The Python tool's projects give DuckDB its own S3 settings, which now serve all access.
void adopt_duckdb_s3_settings(Config& config) {
  const Properties& settings = config.engine.settings;
  for (const std::string name :
       {"access-key-id", "secret-access-key", "session-token", "region", "endpoint"}) {
    std::string value = property(settings, "s3_" + replace_all(name, "-", "_"));
    if (value.empty()) continue;
    if (name == "endpoint" && !value.contains("://") &&
        same_name(property(settings, "s3_use_ssl"), "false"))
      value.insert(0, "http://");
    config.catalog.try_emplace("s3." + name, value);
  }
}

LeaseSettings read_leases(ConfigTree& tree) {
  const auto millis = [&](const std::string& key, int64_t fallback) {
    return static_cast<int64_t>(tree.number(key, static_cast<double>(fallback) / 1000) * 1000);
  };
  LeaseSettings leases;
  leases = {millis("leases.wait_seconds", leases.wait_ms),
            millis("leases.ttl_seconds", leases.ttl_ms)};
  if (leases.ttl_ms < 100) throw tree.invalid("leases.ttl_seconds", "must be at least 0.1");
  return leases;
}

SparkOptions read_spark(ConfigTree& tree, const Config& config) {
  SparkOptions spark;
  spark = {.master = tree.text("engines.spark.master", spark.master),
           .app_name = tree.text("engines.spark.app_name", spark.app_name),
           .settings = tree.flat("engines.spark.settings"),
           .scratch = tree.text("engines.spark.scratch"),
           .has_own_credentials = tree.flag("engines.spark.own_credentials", false),
           .log_file = config.cache_folder() / "spark.log"};
  while (spark.scratch.ends_with('/')) spark.scratch.pop_back();
  if (!spark.scratch.empty() && !spark.scratch.contains("://"))
    spark.scratch = "file://" + (config.root / spark.scratch).lexically_normal().string();
  const std::string warehouse = property(config.catalog, "warehouse");
  const bool names_google =
      warehouse.starts_with("gs") || std::ranges::any_of(config.catalog, [](const auto& entry) {
        return entry.first.starts_with("gcs.");
      });
  if (names_google) spark.stores.emplace_back("gcp");
  const bool is_on_azure = warehouse.starts_with("abfs") || warehouse.starts_with("wasb");
  if (is_on_azure || !properties_under(config.catalog, "adls.").empty())
    spark.stores.emplace_back("azure");
  if (!is_on_azure && !warehouse.starts_with("file:") && !warehouse.starts_with('/') &&
      !warehouse.starts_with("gs:"))
    spark.stores.emplace_back("aws");
  return spark;
}

Strings read_names(ConfigTree& tree, const std::string& key, std::string_view what) {
  Strings names;
  for (const Json& entry : tree.get(key)) {
    if (!entry.is_string()) throw tree.invalid(key, std::format("must be a list of {}", what));
    names.append_range(split_list(entry.get<std::string>()));
  }
  return names;
}

void read_diff_keys(ConfigTree& tree, BranchSettings& settings) {
  const Json& keys = tree.get("diff.keys");
  if (!keys.is_object() && !keys.is_null())
    throw tree.invalid("diff.keys", "must map each model to its key columns");
  for (const auto& [model, columns] : keys.items()) {
    Strings& key = settings.diff_keys[lower(model)];
    for (const Json& column : columns) {
      if (!column.is_string())
        throw tree.invalid("diff.keys." + lower(model), "must be a list of column names");
      key.append_range(split_list(column.get<std::string>(), ",;"));
    }
  }
}

void read_name_replacements(ConfigTree& tree, BranchSettings& settings) {
  const Json& given = tree.get("branching.name_sanitization");
  const Json& pairs = member(given, "replace").is_object() ? given.at("replace") : given;
  if (pairs.is_null()) return;
  settings.name_replacements.clear();
  for (const auto& [from, to] : pairs.items()) {
    if (!pairs.is_object() || to.is_structured())
      throw tree.invalid("branching.name_sanitization", "must map text to its replacement");
    settings.name_replacements.emplace_back(from, to.is_null() ? "" : to.get<std::string>());
  }
}

BranchSettings read_branching(ConfigTree& tree) {
  BranchSettings settings;
  settings.space = tree.text("warehouse.namespace", settings.space);
  settings.default_base = tree.text("warehouse.default_base", settings.default_base);
  settings.pin_inputs = tree.flag("branching.pin_inputs", settings.pin_inputs);
  settings.tag_prefix = tree.text("branching.tag_prefix", settings.tag_prefix);
  settings.ttl_days = tree.number("branching.ttl_days", settings.ttl_days);
  settings.require_diff_key = tree.choice("diff.on_missing_key", {"hash", "error"}) == "error";
  settings.max_rows_dumped = static_cast<int64_t>(tree.number("diff.max_rows_dumped", 1000));
  const auto cores = static_cast<double>(std::clamp<size_t>(core_count(), 2, 8));
  settings.parallel_models = static_cast<size_t>(
      std::clamp(tree.number("engines.duckdb.parallel_models", cores), 1.0, 256.0));
  settings.declared_inputs = read_names(tree, "lineage.inputs", "table names");
  settings.taken_over = read_names(tree, "lineage.take_over", "table names");
  read_diff_keys(tree, settings);
  read_diff_leniency(tree, settings);
  read_name_replacements(tree, settings);
  return settings;
}

}  // namespace

LeaseSettings lease_settings_from(const Environment& environment) {
  ConfigTree tree("{}", "the environment", "", environment);
  return read_leases(tree);
}

Config load_config(const fs::path& file, const std::string& profile, const Environment& environment,
                   Report& report) {
  std::string bytes;
  try {
    bytes = read_yaml_bytes(file);
  } catch (const Error& error) {
    throw Error(Exit::Usage, error.what(),
                "reble init makes a project here; --config names one elsewhere");
  }
  ConfigTree tree(bytes, file.filename(), profile, environment);
  if (tree.number("version", 1) != 1) throw tree.invalid("version", "must be 1");

  Config config{.root = file.parent_path(), .folders = {.root = file.parent_path()}};
  read_catalog(tree, environment, config);
  for (const auto& [name, value] : config.catalog) {
    if (const std::string_view intended = intended_property(name); !intended.empty())
      throw tree.invalid("warehouse.catalog." + name,
                         std::format("is no catalog property; did you mean {}?", intended),
                         "without it a request could go to another host, so correct or remove it");
  }
  config.folders.models =
      (config.root / tree.text("lineage.models_path", "models")).lexically_normal();
  config.dbt = read_dbt_settings(tree, config.root);
  config.git_sync = tree.flag("branching.git_sync", true);
  config.branching = read_branching(tree);
  if (find_catalog_type(config.catalog.at("type"))->lowers_namespaces)
    config.branching.space = lower(config.branching.space);
  config.branching.tests = {config.root,
                            (config.root / tree.text("tests.path", "tests")).lexically_normal()};
  config.folders.checks = (config.root / tree.text("checks.path", "checks")).lexically_normal();
  config.folders.macros =
      (config.root / tree.text("lineage.macros_path", "macros")).lexically_normal();
  tree.get("variables");
  config.variables = read_variables(bytes, file.filename(), profile, environment);
  config.engine = {
      .memory_limit = tree.text("engines.duckdb.memory_limit"),
      .temp_directory = config.root / tree.text("engines.duckdb.temp_directory", ".reble/spill"),
      .file_search_path = config.root,
      .settings = tree.flat("engines.duckdb.settings"),
      .dialect = lower(tree.text("lineage.dialect", kDuckDbDialect)),
      .allowed_untested = read_names(tree, "lineage.allow_untested", "constructs"),
      .preferred = engine_named(tree.choice("compute_policy.prefer", engine_names()))
                       .value_or(EngineKind::DuckDb),
      .spark = read_spark(tree, config)};
  config.increments.usual =
      increment_use_named(tree.choice("compute_policy.incremental", increment_use_names())).value();
  config.migrations = {
      .meta_space = tree.text("migrations.meta_namespace", config.migrations.meta_space),
      .folder = (config.root / tree.text("migrations.path", "migrations")).lexically_normal(),
      .contracts_folder =
          (config.root / tree.text("migrations.contracts_path", "contracts")).lexically_normal()};
  read_layout(tree, config);
  config.leases = read_leases(tree);
  config.freshness = read_freshness(tree);
  if (!tree.get("maintenance.revert_days").is_null())
    config.revert_days = tree.number("maintenance.revert_days", 0);
  config.polaris = tree.flat("maintenance.polaris");
  config.metadata_cache = config.cache_folder() / "cache/metadata";
  config.branching.diff_cache = {config.cache_folder() / "cache/diffs",
                                 config.branching.max_rows_dumped};
  adopt_duckdb_s3_settings(config);
  config.settings = tree.root();
  // Accepted for the Python tool's projects: state lives in the catalog, and reads always stream.
  for (const char* unused : {"state", "engines.duckdb.read_mode"}) tree.get(unused);
  tree.warn_of_unknown_keys(report);
  return config;
}

}  // namespace reble
