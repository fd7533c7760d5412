#pragma once

#include <functional>
#include <map>
#include <ranges>

#include "base/report.h"
#include "migrations/migrator.h"
#include "project/file_versions.h"
#include "project/git_baseline.h"
#include "project/project.h"
#include "publish/branch_view.h"
#include "publish/lease.h"

namespace reble {

struct BranchSettings {
  std::string space = "default";
  std::string default_base = kMain;
  bool pin_inputs = true;
  std::string tag_prefix = "reble_pin__";
  double ttl_days = 14;
  std::vector<std::pair<std::string, std::string>> name_replacements{{"/", "__"}, {" ", "_"}};
  std::map<std::string, Strings> diff_keys;  // By model or qualified name, in lower case.
  bool require_diff_key = false;
  int64_t max_rows_dumped = 1000;
  size_t parallel_models = 1;
  fs::path root;  // Files are named from here in messages.
  fs::path checks_folder;
  Strings
      declared_inputs;  // Tables that a model once built, and that are meant to stay as they are.

  // Well past the TTL, so that gc ends a branch and not another engine's expiry.
  [[nodiscard]] int64_t keep_refs_ms() const {
    return static_cast<int64_t>((ttl_days + 30) * kMillisPerDay);
  }
};

// All that a branch workflow works with.
struct Workspace {
  Warehouse warehouse;
  Engine& engine;
  // Loaded on first use, so that a broken model does not stop discard or gc.
  std::function<const Project&()> project;
  GitBaseline& git;
  Report& report;
  BranchSettings settings;
  std::string user;
  LeaseSettings leases;
  std::string author;  // For the record. In CI, whoever started the job.
  std::function<std::string()> commit = [] { return std::string(); };
  std::function<Migrator()> migrator;  // Empty where there can be no migrations.
  bool keeps_engines = false;          // What the branch built on Spark is built there again.
  std::shared_ptr<FileVersions> file_versions = std::make_shared<FileVersions>();

  // The project's tables and the state, as they are now.
  [[nodiscard]] CatalogView look() const {
    return {warehouse.catalog, settings.space, project().tables()};
  }
  // The same, but only the branch's tables and `more` are loaded at once; others when asked for.
  [[nodiscard]] CatalogView look_at(const BranchRecord& record,
                                    std::set<TableName> more = {}) const {
    more.insert_range(record.anchors | std::views::keys);
    return {warehouse.catalog, settings.space, {more.begin(), more.end()}};
  }
  [[nodiscard]] State load_state() const { return State::load(warehouse.catalog, settings.space); }
};

// Unqualified within the project's namespace.
inline std::string short_name(const Workspace& workspace, const TableName& table) {
  return table.space == workspace.settings.space ? table.name : table.text();
}

}  // namespace reble
