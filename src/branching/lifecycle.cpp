#include "branching/lifecycle.h"

#include <format>

#include "base/threads.h"
#include "branching/other_projects.h"
#include "catalog/readable_tables.h"
#include "iceberg/gc_setting.h"
#include "iceberg/manifest.h"
#include "publish/departures.h"
#include "publish/pin_tags.h"
#include "publish/provenance.h"

namespace reble {
namespace {

void refuse_base(const Workspace& workspace, const std::string& name, std::string_view verb) {
  if (name != kMain && name != workspace.settings.default_base) return;
  throw Error(Exit::Usage, std::format("{} is the base branch and cannot be {}", name, verb));
}

std::optional<int> discard_if(const Workspace& workspace, const std::string& name,
                              const std::function<bool(const BranchRecord&)>& applies) {
  std::optional<int> removed;
  commit_with_pins(workspace.warehouse, [&](Transaction& transaction, PinTags& pins) {
    removed.reset();
    State state = workspace.load_state();
    if (state.find(name) == nullptr || !applies(*state.find(name))) return;
    const BranchRecord record = *state.find(name);
    removed = pins.remove_all(record);
    for (const auto& [other, child] : state.branches()) {
      if (child.base_ref == name)
        workspace.report.warn(std::format("the branch {} was made from {}, and now promotes to {}",
                                          other, name, record.base_ref));
    }
    state.close(record, false);
    state.save(transaction);
  });
  return removed;
}

bool any_claims(const std::vector<BranchRecord>& records, const TableName& table,
                const std::string& ref) {
  return std::ranges::any_of(records,
                             [&](const BranchRecord& record) { return record.claims(table, ref); });
}

// Made by us for a model, empty on main ever since, and of use to no branch that stays.
bool is_abandoned(const Table& table, const std::vector<BranchRecord>& expired,
                  const std::vector<BranchRecord>& live) {
  const TableMetadata& metadata = table.metadata;
  const Snapshot* head = metadata.snapshot(metadata.head(kMain));
  if (head == nullptr || !is_placeholder(*head) || !head->summary.contains(kCreatedTableKey))
    return false;
  return std::ranges::all_of(metadata.snapshots, is_ours) && !last_promoted(metadata) &&
         std::ranges::all_of(metadata.refs,
                             [&](const auto& ref) {
                               return ref.first == kMain ||
                                      any_claims(expired, table.name, ref.first);
                             }) &&
         std::ranges::none_of(
             live, [&](const BranchRecord& record) { return record.anchors.contains(table.name); });
}

void drop_with_files(const Warehouse& warehouse, const Table& table) {
  Strings files{table.metadata_location};
  for (const MetadataLogEntry& entry : table.metadata.metadata_log) files.push_back(entry.location);
  for (const Snapshot& snapshot : table.metadata.snapshots) {
    files.push_back(snapshot.manifest_list);
    for (const ManifestFile& manifest : read_manifest_list(warehouse.storage, snapshot)) {
      files.push_back(manifest.path);
      for (const ManifestEntry& entry : read_manifest(warehouse.storage, manifest, table.metadata))
        files.push_back(entry.file.path);
    }
  }
  if (!warehouse.catalog.drop_table(table) || warehouse.catalog.is_versioned() ||
      !allows_gc(table.metadata))
    return;
  for (const std::string& file : files) warehouse.storage.remove(file);
}

void find_foreign_refs(const Workspace& workspace, const Table& table,
                       const std::vector<BranchRecord>& records, Garbage& garbage) {
  for (const auto& [name, ref] : table.metadata.refs) {
    if (name == kMain || name == workspace.settings.default_base ||
        any_claims(records, table.name, name))
      continue;
    if (ref.is_tag && name.starts_with(workspace.settings.tag_prefix))
      garbage.foreign_pins.emplace_back(table.name, name);
    if (!ref.is_tag &&
        property(table.metadata.snapshot(ref.snapshot_id)->summary, "reble.branch") == name &&
        !is_others_branch(workspace, table, name)) {
      garbage.foreign_branches.emplace_back(table.name, name);
    }
  }
}

}  // namespace

double age_in_days(const Workspace& workspace, int64_t since_ms) {
  return static_cast<double>(std::max<int64_t>(workspace.warehouse.clock() - since_ms, 0)) /
         kMillisPerDay;
}

std::vector<TablePtr> load_all_tables(const Workspace& workspace) {
  return load_visible_tables(workspace.warehouse.catalog, workspace.settings.space,
                             workspace.report)
      .tables;
}

std::vector<TablePtr> tables_without_model(const Workspace& workspace) {
  const State state = workspace.load_state();
  Catalog& catalog = workspace.warehouse.catalog;
  const std::string& space = workspace.settings.space;
  const Listing around = catalog.list_around(space);
  std::vector<TableName> listed = around.tables;
  std::set<std::string> spaces = state.namespaces();
  for (const std::string& other : spaces) {
    if (!around.is_whole_catalog) listed.append_range(catalog.list_around(other).tables);
  }
  spaces.insert(space);
  std::vector<TableName> names(std::from_range, std::set(std::from_range, listed));
  std::erase_if(names, [&](const TableName& name) {
    return !spaces.contains(name.space) || name.name == kStateTable ||
           workspace.project().find(name) != nullptr;
  });
  std::vector<TablePtr> tables = load_readable_tables(catalog, names, space, workspace.report);
  std::erase_if(tables, [&](const TablePtr& table) {
    return !is_own_table(workspace, *table) ||
           !last_promoted(table->metadata, workspace.settings.default_base) ||
           is_retired(TableState::at_ref(table, kMain));
  });
  return tables;
}

bool drop_if_abandoned(const Workspace& workspace, const Table& table) {
  const State state = workspace.load_state();
  if (!is_abandoned(table, {}, {std::from_range, state.branches() | std::views::values}))
    return false;
  drop_with_files(workspace.warehouse, table);
  return true;
}

BranchRecord create_branch(const Workspace& workspace, const std::string& name,
                           const std::string& base_ref, const ChangeSet& changeset) {
  refuse_base(workspace, name, "created");
  if (trim(name).empty() || name == base_ref)
    throw Error(Exit::Usage, std::format("'{}' cannot be the new branch's name", name));
  BranchRecord record;
  commit_with_retry(workspace.warehouse, [&](Transaction& transaction) {
    State state = workspace.load_state();
    const auto has_base = [&](const TablePtr& table) {
      return table->metadata.head(base_ref).has_value();
    };
    if (base_ref != kMain && base_ref != workspace.settings.default_base &&
        state.find(base_ref) == nullptr &&
        std::ranges::none_of(load_all_tables(workspace), has_base)) {
      throw Error(Exit::Usage, std::format("no table has a ref {}", base_ref),
                  "reble branch list shows the branches");
    }
    record =
        state.find(name) != nullptr ? *state.find(name) : new_record(workspace, name, base_ref);
    if (record.base_ref != base_ref) {
      throw Error(Exit::Usage,
                  std::format("the branch {} exists already, made from {}", name, record.base_ref));
    }
    // Main's own change-set never names a branch, so there the branch goes by its name alone.
    const bool on_base = names_base(changeset, workspace.settings);
    bind(record, on_base ? Binding{name, "explicit"} : binding_for(workspace, changeset));
    state.put(record);
    state.save(transaction);
  });
  return record;
}

std::optional<int> discard_branch(const Workspace& workspace, const std::string& name,
                                  bool even_mid_promote) {
  refuse_base(workspace, name, "discarded");
  return discard_if(workspace, name, [&](const BranchRecord& record) {
    if (even_mid_promote || !record.journal.is_open()) return true;
    throw Error(
        std::format("the promote of {} has begun and not finished", name),
        std::format("reble promote --branch {} finishes it, and with --abort takes it back", name));
  });
}

Garbage collect_garbage(const Workspace& workspace, double older_than_days, bool dry_run) {
  return collect_garbage(workspace, load_all_tables(workspace), older_than_days, dry_run);
}

Garbage collect_garbage(const Workspace& workspace, std::span<const TablePtr> tables,
                        double older_than_days, bool dry_run) {
  const auto expired = [&](const BranchRecord& record) {
    if (record.journal.is_open())
      workspace.report.warn(std::format(
          "the promote of {0} has not finished; see reble promote --branch {0}", record.name));
    return !record.journal.is_open() &&
           age_in_days(workspace, record.created_ms) >= older_than_days;
  };
  // After the tables: a pin is committed with its record or later, so none can look unclaimed.
  const State state = workspace.load_state();
  Garbage garbage;
  std::vector<BranchRecord> all = branches_of_others(workspace, tables);
  std::vector<BranchRecord> live;
  for (const auto& [name, record] : state.branches()) {
    all.push_back(record);
    (expired(record) ? garbage.branches : live).push_back(record);
  }
  for (const TablePtr& table : tables) {
    find_foreign_refs(workspace, *table, all, garbage);
    if (is_abandoned(*table, garbage.branches, live) && is_own_table(workspace, *table) &&
        age_in_days(workspace, TableState::at_ref(table, kMain).snapshot()->timestamp_ms) >=
            older_than_days) {
      garbage.tables.push_back(table);
    }
  }
  if (dry_run) return garbage;

  for (const BranchRecord& record : garbage.branches) discard_if(workspace, record.name, expired);
  for (const TablePtr& planned : garbage.tables) {
    const TablePtr table = workspace.warehouse.catalog.load_table(planned->name);
    if (table && is_abandoned(*table, {}, live)) drop_with_files(workspace.warehouse, *table);
  }
  return garbage;
}

}  // namespace reble
