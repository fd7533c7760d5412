#include "migrations/attempt_progress.h"

#include <format>
#include <ranges>

#include "base/ids.h"
#include "catalog/metadata_files.h"
#include "migrations/table_moves.h"

namespace reble {
namespace {

std::string digest_of(DraftTable& table) {
  Strings parts = table.row_sql;
  parts.append_range(describe_changes(table) | std::views::transform(&ChangeNote::text));
  return parts.empty() ? "" : sha256_hex(join(parts, "\n")).substr(0, 16);
}

void note_snapshots(const OpenAttempt& attempt, const Table& table, AttemptProgress& progress) {
  for (const auto& [index, id] : std::views::enumerate(attempt.snapshot_ids)) {
    if (const Snapshot* snapshot = table.metadata.snapshot(id))
      progress.snapshots[index] = *snapshot;
  }
}

}  // namespace

Marker marker_of(const OpenAttempt& attempt, const std::string& space) {
  return {kMarkerPrefix + space, std::format("{} {} {}", attempt.version,
                                             attempt.upgrade ? kApplied : kRolledBack, attempt.id)};
}

std::vector<OpenAttempt::Table> tables_before(Draft& draft) {
  std::map<TableName, OpenAttempt::Table> tables;
  for (DraftTable& table : draft.tables()) {
    if (!table.dropped()) tables.try_emplace(table.name(), table.name());
    const TableName name = name_to_commit(draft, table);
    if (const TablePtr& before = table.before(); before && !table.brought_back()) {
      tables[name] = {name, before->metadata.uuid, before->metadata_location,
                      before->metadata.head(kMain), digest_of(table)};
    } else if (!before && !table.dropped()) {
      tables[name] = {.name = name, .digest = digest_of(table)};
    }
  }
  for (const TableMove& move : table_moves(draft)) {
    for (const auto& name : {move.from, move.to}) {
      if (name) tables.try_emplace(*name, *name).first->second.moves = true;
    }
  }
  return tables | std::views::values | std::ranges::to<std::vector>();
}

AttemptProgress progress_of(const Warehouse& warehouse, const OpenAttempt& attempt,
                            const Marker& marker) {
  AttemptProgress progress;
  for (const auto& [name, uuid, location, head, digest, moves] : attempt.tables) {
    const TablePtr now = warehouse.catalog.load_table(name);
    const bool is_same = now && now->metadata.uuid == uuid;
    const bool has_arrived = now && !is_same && (moves || marker.is_on(now));
    if (marker.is_on(now)) {
      note_snapshots(attempt, *now, progress);
      if (!std::ranges::contains(attempt.tables, now->metadata.uuid, &OpenAttempt::Table::uuid))
        progress.created.insert(name);
    }
    progress.any |= has_arrived;
    if (location.empty()) {
      progress.overlay[name] = has_arrived ? nullptr : now;
    } else if (marker.is_on(now) || (moves && !is_same)) {
      progress.any = true;
      progress.done.insert(name);
      progress.overlay[name] = read_table(warehouse.storage, name, location);
    } else {
      progress.overlay[name] = now;
      if (now && now->metadata.head(kMain) != head) progress.written_since.insert(name);
    }
  }
  return progress;
}

}  // namespace reble
