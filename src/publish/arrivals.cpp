#include "publish/arrivals.h"

#include <ranges>

#include "iceberg/scan.h"
#include "publish/provenance.h"

namespace reble {
namespace {

// A streaming writer commits even when it has nothing, and a retention job only deletes.
bool adds_rows(const Snapshot& snapshot) {
  if (is_compaction(snapshot) || is_placeholder(snapshot)) return false;
  const bool has_counts = snapshot.summary.contains("total-records");
  return number_property(snapshot.summary, "added-records", has_counts ? 0 : 1) > 0;
}

// The snapshots that the state's ref has had, oldest first. Only main has a log, which also knows
// when a build was published and when the table was rolled back.
std::vector<SnapshotLogEntry> past_heads(const TableState& state) {
  const TableMetadata& table = state.table->metadata;
  if (!table.snapshot_log.empty() && table.snapshot_log.back().snapshot_id == state.snapshot_id)
    return table.snapshot_log;
  std::vector<SnapshotLogEntry> heads;
  for (const Snapshot* snapshot = state.snapshot();
       snapshot != nullptr && heads.size() < table.snapshots.size();
       snapshot = table.snapshot(snapshot->parent_id))
    heads.push_back({snapshot->timestamp_ms, snapshot->id});
  std::ranges::reverse(heads);
  return heads;
}

}  // namespace

std::optional<Arrival> last_arrival(const TableState& state) {
  const Snapshot* snapshot = state.snapshot();
  if (snapshot == nullptr) return std::nullopt;
  const TableMetadata& table = state.table->metadata;
  for (size_t left = table.snapshots.size(); left > 0; --left) {
    if (adds_rows(*snapshot)) return Arrival{snapshot->timestamp_ms};
    if (const int64_t noted = number_property(snapshot->summary, kArrivalKey, 0); noted > 0)
      return Arrival{noted};
    const Snapshot* parent = table.snapshot(snapshot->parent_id);
    if (parent == nullptr) break;
    snapshot = parent;
  }
  // Some engines drop the id of a parent that they expire.
  if (!snapshot->parent_id && number_property(snapshot->summary, "total-records", 1) == 0)
    return std::nullopt;
  return Arrival{snapshot->timestamp_ms, false};
}

std::optional<int64_t> time_of_change(const TableState& state, int64_t rows, int64_t read_ms) {
  if (state.snapshot() == nullptr) return std::nullopt;
  std::optional<int64_t> changed_ms;
  std::optional<int64_t> first_since_read;
  const std::vector<SnapshotLogEntry> heads = past_heads(state);
  for (const auto& [at_ms, id] : heads | std::views::reverse) {
    const TableState then{state.table, id, state.schema_id};
    if (then.snapshot() == nullptr) continue;
    if (rows_version(then) == rows) return changed_ms;
    changed_ms = at_ms;
    if (at_ms >= read_ms && !is_compaction(*then.snapshot())) first_since_read = at_ms;
  }
  return first_since_read ? first_since_read : changed_ms;
}

}  // namespace reble
