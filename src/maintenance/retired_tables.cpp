#include "maintenance/retired_tables.h"

#include <format>

#include "iceberg/gc_setting.h"
#include "maintenance/kept_history.h"
#include "maintenance/reachable.h"
#include "publish/departures.h"

namespace reble {
namespace {

// For as long as gc keeps any other promote revertable.
bool may_come_back(const Upkeep& upkeep, const State& state, const TableState& retired) {
  const std::string id = property(retired.snapshot()->summary, "reble.promote");
  size_t later = 0;
  for (const LoggedPromote& promote : state.log() | std::views::reverse) {
    if (promote.id == id)
      return promote.is_reverting ||
             (retired.table->metadata.snapshot(retired.snapshot()->parent_id) != nullptr &&
              (later < kKeptPromotes ||
               upkeep.warehouse.clock() - promote.at_ms < upkeep.revert_window_ms));
    if (promote.reverted_ms == 0) ++later;
  }
  return false;
}

bool is_in_use(const State& state, const Table& table) {
  return table.metadata.refs.size() > 1 ||
         std::ranges::any_of(state.branches() | std::views::values, [&](const BranchRecord& open) {
           return open.anchors.contains(table.name) || open.departures.retired.contains(table.name);
         });
}

// Files that were imported from elsewhere may have other readers.
std::vector<SizedFile> files_to_free(Upkeep& upkeep, const Table& table) {
  const TableMetadata& metadata = table.metadata;
  if (upkeep.warehouse.catalog.is_versioned() || find_folder_mate(table, upkeep.all_tables()))
    return {};
  std::vector<SizedFile> files{{table.metadata_location}};
  for (const MetadataLogEntry& entry : metadata.metadata_log) files.push_back({entry.location});
  files.append_range(Reach(upkeep.warehouse.storage).add(metadata) | std::views::values);
  PathSpeller spell;
  const std::string folder = folder_prefix(metadata.location);
  std::erase_if(files, [&](const SizedFile& file) {
    return file.location.empty() || !spell(file.location).starts_with(folder);
  });
  return files;
}

bool drop_retired(Upkeep& upkeep, const Table& table) {
  const std::vector<SizedFile> files = files_to_free(upkeep, table);
  // It is dropped only if it is still at this commit, so a revert that comes first is safe.
  if (!upkeep.warehouse.catalog.drop_table(table)) return false;
  if (const Strings failed = remove_files(upkeep.warehouse.storage, files).failed; !failed.empty())
    upkeep.report.warn(std::format("{}: {} could not be deleted, such as {}", table.name.text(),
                                   counted(std::ssize(failed), "file"), failed.front()));
  return true;
}

}  // namespace

std::vector<TableName> free_retired_tables(Upkeep& upkeep) {
  std::vector<TableName> freed;
  for (const TablePtr& table : upkeep.all_tables()) {
    const TableState now = TableState::at_ref(table, kMain);
    if (!is_retired(now) || property(now.snapshot()->summary, kRetiredFromKey) != upkeep.space ||
        !allows_gc(table->metadata))
      continue;
    const State state = State::load(upkeep.warehouse.catalog, upkeep.space);
    if (may_come_back(upkeep, state, now) || is_in_use(state, *table)) continue;
    try {
      if (upkeep.dry_run || drop_retired(upkeep, *table)) freed.push_back(table->name);
    } catch (const Error& error) {
      if (error.code() == Exit::Interrupted) throw;
      upkeep.report.warn(
          std::format("the retired table {} stays: {}", table->name.text(), error.what()));
    }
  }
  return freed;
}

}  // namespace reble
