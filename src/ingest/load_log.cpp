#include "ingest/load_log.h"

#include <format>

#include "base/ids.h"
#include "ingest/loaded_files.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr const char* kLoadModeKey = "reble.load.mode";
constexpr const char* kLoadAuthorKey = "reble.load.author";
constexpr const char* kLoadRowsKey = "reble.load.rows";
// The lack of a parent does not tell, since PyIceberg's expiry takes that away.
constexpr const char* kFirstLoadKey = "reble.load.first";
constexpr const char* kRevertedLoadsKey = "reble.load.reverted";

// By snapshot id: [when, by whom]. It is only for the log, so damage loses nothing else.
Json reverted_loads(const TableMetadata& table) {
  Json loads = Json::parse(property(table.properties, kRevertedLoadsKey), nullptr, false);
  return loads.is_object() ? loads : Json::object();
}

void add_loads_of(const TablePtr& table, std::vector<LoggedLoad>& loads) {
  const TableMetadata& metadata = table->metadata;
  if (std::ranges::all_of(metadata.snapshots, &std::string::empty, load_id)) return;
  const LoadedFiles loaded(table);
  const Json reverted = reverted_loads(metadata);
  for (const Snapshot& snapshot : metadata.snapshots | std::views::reverse) {
    LoggedLoad load{.id = load_id(snapshot),
                    .table = table->name,
                    .uuid = metadata.uuid,
                    .snapshot_id = snapshot.id,
                    .schema_id = snapshot.schema_id.value_or(metadata.current_schema_id),
                    .at_ms = snapshot.timestamp_ms,
                    .mode = property(snapshot.summary, kLoadModeKey),
                    .author = property(snapshot.summary, kLoadAuthorKey),
                    .rows = number_property(snapshot.summary, kLoadRowsKey, 0)};
    if (load.id.empty()) continue;
    load.files = loaded.files_of(snapshot.id);
    const Json& note = member(reverted, std::to_string(snapshot.id));
    if (note.is_array() && note.size() == 2 && note[0].is_number() && note[1].is_string()) {
      load.reverted_ms = note[0];
      load.reverted_by = note[1];
    }
    loads.push_back(std::move(load));
  }
}

}  // namespace

Properties load_summary(std::string_view mode, const std::string& author, int64_t rows,
                        bool is_first) {
  Properties summary{{kLoadModeKey, std::string(mode)}, {kLoadRowsKey, std::to_string(rows)}};
  if (!author.empty()) summary[kLoadAuthorKey] = author;
  if (is_first) summary[kFirstLoadKey] = "true";
  return summary;
}

std::string load_id(const Snapshot& snapshot) {
  return snapshot.summary.contains(kLoadModeKey)
             ? sha256_hex(std::to_string(snapshot.id)).substr(0, 8)
             : "";
}

std::vector<LoggedLoad> loads_in(std::span<const TablePtr> tables) {
  std::vector<LoggedLoad> loads;
  for (const TablePtr& table : tables) add_loads_of(table, loads);
  std::ranges::stable_sort(loads, std::greater(), &LoggedLoad::at_ms);
  return loads;
}

Error cannot_revert(const LoggedLoad& load, const std::string& why, const std::string& remedy) {
  return {Exit::Blocked, std::format("the load {} cannot be reverted: {}", load.id, why),
          std::format("{}go forward instead: load the right rows with --mode upsert or replace",
                      remedy.empty() ? "" : remedy + "; or ")};
}

SnapshotId check_revertable(const TablePtr& table, const LoggedLoad& load) {
  const std::string name = load.table.text();
  if (!table || table->metadata.uuid != load.uuid)
    throw cannot_revert(load, name + " has been dropped or replaced since");
  const TableMetadata& metadata = table->metadata;
  const TableState now = TableState::at_ref(table, kMain);
  if (rows_version(now) != load.snapshot_id) {
    const Snapshot* later = metadata.snapshot(rows_version(now));
    const std::string id = later == nullptr ? "" : load_id(*later);
    if (id.empty()) throw cannot_revert(load, name + " has been written to since");
    throw cannot_revert(load, std::format("the later load {} wrote to {}", id, name),
                        "revert that one first: reble revert " + id);
  }
  if (now.schema_id != load.schema_id)
    throw cannot_revert(load, name + " has had its columns changed since");
  const Snapshot* own = metadata.snapshot(load.snapshot_id);
  if (own == nullptr ||
      (!own->summary.contains(kFirstLoadKey) && metadata.snapshot(own->parent_id) == nullptr))
    throw cannot_revert(load, name + " no longer has the snapshot from before, which has expired");
  return own->parent_id;
}

void take_back_load(Transaction& transaction, const TablePtr& table, const LoggedLoad& load,
                    const std::string& author) {
  SnapshotId before = check_revertable(table, load);
  const TableMetadata& metadata = table->metadata;
  // Main is never removed, so a table's first load is followed by a snapshot without rows.
  if (!before)
    before = transaction
                 .add_snapshot(*table, {.parent_id = metadata.head(kMain),
                                        .parent_files = ParentFiles::Drop,
                                        .schema_id = metadata.current_schema_id})
                 .id;
  transaction.move_branch(*table, kMain, *before);
  Json reverted = Json::object();
  const Json earlier = reverted_loads(metadata);
  for (const auto& [id, note] : earlier.items()) {
    if (metadata.snapshot(parse_number<int64_t>(id)) != nullptr) reverted[id] = note;
  }
  reverted[std::to_string(load.snapshot_id)] = Json::array({transaction.now_ms(), author});
  Change& change = transaction.change(*table);
  change.requirements.emplace_back(AssertCurrentSchema{metadata.current_schema_id});
  change.updates.emplace_back(SetProperties{{{kRevertedLoadsKey, dump_json(reverted)}}});
  change.updates.emplace_back(LoadedFiles(table).without(load.snapshot_id));
}

}  // namespace reble
