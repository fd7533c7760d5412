#pragma once

#include "commands/config.h"

// Projects of iceberg-ops: its config file, its global flags and its `init`.
namespace reble {

inline constexpr const char* kOpsConfigFile = "iceberg-ops.yaml";

// `flags` has those that were given, under the config file's keys and "config". Without
// `needs_catalog`, neither a catalog nor a namespace need be set. Throws Error with Exit::Usage.
Config load_ops_config(const Properties& flags, const fs::path& folder,
                       const Environment& environment, bool needs_catalog, Report& report);

struct ScaffoldedFiles {
  Strings created;
  Strings skipped;
};

ScaffoldedFiles init_ops_project(const fs::path& config_file, const fs::path& migrations_folder,
                                 bool force);

}  // namespace reble
