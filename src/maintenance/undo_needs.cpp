#include "maintenance/undo_needs.h"

#include <ranges>

#include "publish/provenance.h"

namespace reble {
namespace {

// The form of these records is in docs/internals/formats.md. Only those of a table that had rows.
std::vector<Json> recent_undo_records(const Upkeep& upkeep, const StateTable& ledger,
                                      const std::string& uuid, int64_t window_ms) {
  const std::string since = iso_time(std::max<int64_t>(upkeep.warehouse.clock() - window_ms, 0));
  std::vector<Json> records;
  for (const auto& [key, text] : ledger.under("reble.migration/")) {
    if (!text.contains(uuid)) continue;
    const Json revision = ledger.json("reble.migration/" + key);
    if (revision.value("applied_at", "") <= since) continue;
    for (const Json& record : member(revision, "undo")) {
      if (record.at("uuid") == uuid && record.contains("head")) records.push_back(record);
    }
  }
  return records;
}

UndoNeeds needs_of(std::vector<Json> records, const TablePtr& table) {
  UndoNeeds needs;
  for (const Json& record : records) {
    if (!record.contains("dropped")) continue;
    needs.snapshots.insert(record.at("head").at("id").get<int64_t>());
    needs.dropped_values_until = std::max(needs.dropped_values_until.value_or(0),
                                          record.at("head").at("sequence").get<int64_t>());
  }
  // Changed rows go back only as far as nobody else has written in between.
  for (TableState state = TableState::at_ref(table, kMain); state.snapshot() != nullptr;) {
    const auto last = std::ranges::find(records, Json(rows_version(state)),
                                        [](const Json& record) { return member(record, "wrote"); });
    if (last == records.end()) break;
    state.snapshot_id = last->at("head").at("id").get<int64_t>();
    needs.snapshots.insert(*state.snapshot_id);
    records.erase(last);
  }
  return needs;
}

}  // namespace

UndoNeeds undo_needs(const Upkeep& upkeep, const Table& table, int64_t window_ms) {
  // A revision marks each table that it changes, so the others need no right to read the records.
  const bool is_migrated = std::ranges::any_of(
      table.metadata.properties | std::views::keys,
      [](const std::string& key) { return key.starts_with("reble.migration."); });
  if (!is_migrated || window_ms == 0) return {};
  const StateTable ledger = StateTable::load(upkeep.warehouse.catalog, upkeep.meta_space);
  try {
    return needs_of(recent_undo_records(upkeep, ledger, table.metadata.uuid, window_ms),
                    std::make_shared<Table>(table));
  } catch (const Json::exception& error) {
    throw ledger.damaged(error);
  }
}

}  // namespace reble
