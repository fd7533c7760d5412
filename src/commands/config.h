#pragma once

#include "base/files.h"
#include "branching/workspace.h"
#include "commands/config_tree.h"

namespace reble {

inline constexpr const char* kConfigFile = "reble.yml";

struct Config {
  fs::path root;  // The project's folder, where relative paths start.
  std::string catalog_name;
  Properties catalog;  // Under PyIceberg's property names.
  fs::path models_folder;
  bool git_sync = true;
  std::string engine_name;
  BranchSettings branching;
  EngineOptions engine;

  [[nodiscard]] fs::path cache_folder() const { return root / ".reble"; }
};

// Throws Error with Exit::Usage.
Config load_config(const fs::path& file, const std::string& profile, const Environment& environment,
                   Report& report);

// The catalogs of .pyiceberg.yaml and PYICEBERG_CATALOG__*, by name in lower case.
struct PyIcebergCatalogs {
  std::map<std::string, Properties> by_name;
  std::string default_name = "default";
};

PyIcebergCatalogs read_pyiceberg_catalogs(const fs::path& root, const Environment& environment);

fs::path catalog_file(const Config& config);
std::unique_ptr<Catalog> open_catalog(const Config& config, Storage& storage, Clock clock);

}  // namespace reble
