#pragma once

#include "base/files.h"
#include "branching/freshness.h"
#include "branching/workspace.h"
#include "catalog/catalog_types.h"
#include "commands/config_tree.h"
#include "dbt/dbt_project.h"
#include "migrations/migrator.h"
#include "project/sql_files/loader.h"

namespace reble {

inline constexpr const char* kConfigFile = "reble.yml";

struct Config {
  fs::path root;             // The project's folder, where relative paths start.
  std::string catalog_name;  // Empty: the catalog is an object that a Python caller has.
  Properties catalog;        // Under PyIceberg's property names.
  Json hosted_address;       // Which of those objects, where there are two.
  ProjectFolders folders;
  std::optional<DbtSettings> dbt;  // Then `folders` has only the checks and the placement to give.
  DefinitionList variables;
  bool git_sync = true;
  BranchSettings branching;
  EngineOptions engine;
  IncrementPolicy increments;
  MigrationSettings migrations;
  LeaseSettings leases;
  std::optional<double> revert_days;
  std::vector<AgeLimit> freshness;
  Properties polaris;  // Where the policies come from, under the REST catalog's property names.
  fs::path metadata_cache;  // Empty: there is none.
  Json settings;            // The whole file, as the profile and the environment leave it.

  [[nodiscard]] fs::path cache_folder() const { return root / ".reble"; }
};

// Throws Error with Exit::Usage.
Config load_config(const fs::path& file, const std::string& profile, const Environment& environment,
                   Report& report);

std::vector<AgeLimit> read_freshness(ConfigTree& tree);

// Those that REBLE_LEASES__* set, for callers without a reble.yml.
LeaseSettings lease_settings_from(const Environment& environment);

// The catalogs of .pyiceberg.yaml and PYICEBERG_CATALOG__*, by name in lower case.
struct PyIcebergCatalogs {
  std::map<std::string, Properties> by_name;
  std::string default_name = "default";
};

PyIcebergCatalogs read_pyiceberg_catalogs(const fs::path& root, const Environment& environment);

// Locations are stored, and must mean the same from any folder.
void make_paths_absolute(Properties& catalog, const fs::path& root);
// How Python opens the same catalog.
Json catalog_address(const Config& config);

using PythonSource = std::function<std::shared_ptr<PythonHost>()>;

// `python` is asked only for a kind of catalog that PyIceberg must serve.
std::unique_ptr<Catalog> open_catalog(const Config& config, const Environment& environment,
                                      AnyStorage& storage, const PythonSource& python);

}  // namespace reble
