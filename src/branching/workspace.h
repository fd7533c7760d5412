#pragma once

#include <functional>
#include <map>
#include <ranges>

#include "build/site.h"
#include "build/table_write.h"
#include "diff/kept_diff.h"
#include "migrations/migrator.h"
#include "unit_tests/unit_test.h"

namespace reble {

struct BranchSettings {
  std::string space = "default";
  std::string default_base = kMain;
  bool pin_inputs = true;
  std::string tag_prefix = "reble_pin__";
  double ttl_days = 14;
  std::vector<std::pair<std::string, std::string>> name_replacements{{"/", "__"}, {" ", "_"}};
  std::map<std::string, Strings> diff_keys;  // By model or qualified name, in lower case.
  Leniency diff_leniency;
  std::map<std::string, Leniency> diff_leniency_of;  // Likewise.
  bool require_diff_key = false;
  int64_t max_rows_dumped = 1000;
  DiffCache diff_cache;
  size_t parallel_models = 1;
  TestFolder tests;
  // Tables that a model once built, and that are meant to stay as they are.
  Strings declared_inputs;
  // Patterns of the tables of other projects that this one's models may replace.
  Strings taken_over;

  // Well past the TTL, so that gc ends a branch and not another engine's expiry.
  [[nodiscard]] int64_t keep_refs_ms() const {
    return static_cast<int64_t>((ttl_days + 30) * kMillisPerDay);
  }
};

// Who gives a command.
struct Actor {
  std::string user;
  std::string author;  // For the record. In CI, whoever started the job.
  LeaseSettings leases;
};

// What a branch workflow works with. Code that only builds or reads models takes a BuildSite.
struct Workspace : BuildSite {
  BranchSettings settings;
  Actor actor;
  std::function<Migrator()> migrator;                   // Empty where there can be no migrations.
  std::function<std::vector<UnitTest>()> loaded_tests;  // In place of the folder's.

  [[nodiscard]] std::vector<UnitTest> unit_tests() const {
    return loaded_tests ? loaded_tests() : read_unit_tests(settings.tests);
  }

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
  [[nodiscard]] RunIdentity identity_of(std::string run_id, std::string changeset,
                                        const Lease* lease) const {
    return {std::move(run_id), std::move(changeset), lease,
            actor.author,      git().commit(),       settings.keep_refs_ms()};
  }
};

// Unqualified within the project's namespace.
inline std::string short_name(const Workspace& workspace, const TableName& table) {
  return table.space == workspace.settings.space ? table.name : table.text();
}

// Whether it is the table's short or full name. It needs no models, so a broken one is no obstacle.
inline bool is_name_of(const Workspace& workspace, std::string_view name, const TableName& table) {
  return same_name(name, short_name(workspace, table)) || same_name(name, table.text());
}

// The same, but a bare name will do for a table in any namespace unless another model has it.
inline bool may_stand_for(const Workspace& workspace, std::string_view name,
                          const TableName& table) {
  return is_name_of(workspace, name, table) ||
         (same_name(name, table.name) &&
          std::ranges::all_of(workspace.project().names().models_named(name),
                              [&](const TableName& model) { return model == table; }));
}

}  // namespace reble
