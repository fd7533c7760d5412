#include "publish/provenance.h"

#include <format>

#include "base/error.h"
#include "base/ids.h"
#include "iceberg/scan.h"
#include "project/placement.h"
#include "publish/arrivals.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputVersion, uuid, rows, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeptRows, id, rows, path, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FoundFacts, untracked, files, unversioned, clock)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LastEdit, run_id, changeset, author, replaced_sql)

namespace {

constexpr int kFormat = 1;
constexpr const char* kFormatKey = "reble.format";

constexpr const char* kMirrorKey = "reble.provenance";
constexpr const char* kSupersededKey = "reble.superseded";
constexpr const char* kSqlKey = "reble.sql";
constexpr const char* kLastEditKey = "reble.last-edit";
constexpr const char* kOrderKey = "reble.order";
constexpr const char* kMemoryKey = "reble.memory";
constexpr const char* kFoundKey = "reble.found";
constexpr const char* kKeptKey = "reble.kept";
constexpr const char* kFilesKey = "reble.files";
constexpr const char* kSupersededFilesKey = "reble.superseded-files";
constexpr const char* kProjectKey = "reble.project";
constexpr const char* kDescriptionsKey = "reble.descriptions";
constexpr const char* kDescribesKey = "reble.describes";
constexpr const char* kReshapedKey = "reble.reshaped";
constexpr const char* kSupersededDescriptionsKey = "reble.superseded-descriptions";
constexpr size_t kMaxSupersededDescriptions = 50;
constexpr size_t kMaxSuperseded = 200;
constexpr size_t kMaxSupersededFiles = 20;
constexpr size_t kShortHash = 16;

Properties own_entries(const Properties& summary) {
  Properties own = summary;
  std::erase_if(own, [](const auto& entry) { return !entry.first.starts_with("reble."); });
  return own;
}

// The snapshot that last changed the rows, or the oldest compaction where expiry broke the chain.
const Snapshot* last_write(const TableState& state) {
  const Snapshot* snapshot = state.snapshot();
  for (size_t left = snapshot == nullptr ? 0 : state.table->metadata.snapshots.size(); left > 0;
       --left) {
    const Snapshot* parent =
        is_compaction(*snapshot) ? state.table->metadata.snapshot(snapshot->parent_id) : nullptr;
    if (parent == nullptr) break;
    snapshot = parent;
  }
  return snapshot;
}

// `place` names the table, for an error.
std::optional<Provenance> from_summary(const Properties& summary, const std::string& place) {
  if (const int64_t format = number_property(summary, kFormatKey, 0); format > kFormat) {
    throw Error(
        std::format("{} has provenance format {}, and this reble reads {}", place, format, kFormat),
        "upgrade reble");
  }
  if (!summary.contains("reble.inputs")) return std::nullopt;
  Provenance provenance{
      .model = property(summary, "reble.model"),
      .version = {property(summary, "reble.ast_hash"), property(summary, "reble.source_hash")},
      .branch = property(summary, "reble.branch"),
      .run_id = property(summary, "reble.run_id"),
      .changeset = property(summary, "reble.changeset"),
      .base = property(summary, "reble.base"),
      .day = property(summary, "reble.day"),
      .spec_id = static_cast<int>(number_property(summary, "reble.spec_id", 0)),
      .sort_order_id = static_cast<int>(number_property(summary, "reble.sort_order_id", 0)),
      .author = property(summary, "reble.author"),
      .commit = property(summary, "reble.commit"),
      .promote = property(summary, "reble.promote"),
      .engine = property(summary, "reble.engine"),
      .sql = property(summary, kSqlKey)};
  provenance.project = property(summary, kProjectKey);
  provenance.is_reshaped = summary.contains(kReshapedKey);
  if (summary.contains(kDescribesKey))
    provenance.describes = summary.at(kDescribesKey) == "only" ? Describes::Only : Describes::Also;
  try {
    if (summary.contains(kDescriptionsKey))
      nlohmann::json::parse(summary.at(kDescriptionsKey)).get_to(provenance.descriptions);
    nlohmann::json::parse(summary.at("reble.inputs")).get_to(provenance.inputs);
    nlohmann::json::parse(property(summary, kFilesKey, "{}")).get_to(provenance.files);
    if (summary.contains(kOrderKey))
      nlohmann::json::parse(summary.at(kOrderKey)).get_to(provenance.order);
    if (summary.contains(kFoundKey))
      nlohmann::json::parse(summary.at(kFoundKey)).get_to(provenance.found.emplace());
    nlohmann::json::parse(property(summary, kKeptKey, "[]")).get_to(provenance.kept);
    if (summary.contains(kMemoryKey))
      nlohmann::json::parse(summary.at(kMemoryKey)).get_to(provenance.memory.emplace());
  } catch (const Json::exception&) {
    return std::nullopt;  // Unknown inputs make the model stale, which is safe.
  }
  return provenance;
}

std::string key_for(const char* key, const std::string& base) {
  return base == kMain ? key : std::format("{}.{}", key, base);
}

Properties mirrored_summary(const TableMetadata& table, const std::string& base = kMain) {
  try {
    const auto mirror = table.properties.find(key_for(kMirrorKey, base));
    return mirror == table.properties.end() ? Properties()
                                            : Json::parse(mirror->second).get<Properties>();
  } catch (const Json::exception&) {
    return {};
  }
}

// "fingerprint:source hash", both shortened.
std::string history_entry(const ModelVersion& version) {
  return version.fingerprint.substr(0, kShortHash) + ":" +
         version.source_hash.substr(0, kShortHash);
}

bool is_entry_of(const std::string& entry, const ModelVersion& version) {
  return entry.starts_with(version.fingerprint.substr(0, kShortHash) + ":") ||
         entry.ends_with(":" + version.source_hash.substr(0, kShortHash));
}

std::string stored_files(const Properties& files) {
  return files.empty() ? "" : dump_json(Json(files));
}

std::string files_entry(const std::string& stored) {
  return sha256_hex(stored).substr(0, kShortHash);
}

// Version 1.0.0 and the Python tool built tables in their own namespace alone.
std::optional<std::string> project_in(const Properties& summary, const TableName& table) {
  if (!summary.contains("reble.model")) return std::nullopt;
  return property(summary, kProjectKey, table.space);
}

void note_superseded_descriptions(const TableMetadata& table, const Properties& before,
                                  const Properties& now, const std::string& base,
                                  Properties& properties) {
  if (before.empty() || property(before, kDescriptionsKey) == property(now, kDescriptionsKey))
    return;
  const auto digest_in = [&](const Properties& summary) {
    return from_summary(summary, table.location).value_or(Provenance()).descriptions.digest();
  };
  const std::string key = key_for(kSupersededDescriptionsKey, base);
  Strings digests = split_list(property(table.properties, key));
  digests.push_back(digest_in(before));
  std::erase(digests, digest_in(now));
  if (digests.size() > kMaxSupersededDescriptions) digests.erase(digests.begin());
  properties[key] = join(digests, ",");
}

bool was_built_by_model(TableState state, const std::string& base) {
  const std::string& name = state.table->name.name;
  if (same_name(property(mirrored_summary(state.table->metadata, base), "reble.model"), name))
    return true;
  for (size_t left = state.table->metadata.snapshots.size();
       left > 0 && state.snapshot() != nullptr; --left) {
    const Snapshot& snapshot = *state.snapshot();
    if (!is_placeholder(snapshot) && same_name(property(snapshot.summary, "reble.model"), name))
      return true;
    state.snapshot_id = snapshot.parent_id;
  }
  return false;
}

}  // namespace

Properties Provenance::to_summary() const {
  Properties summary{{kFormatKey, std::to_string(kFormat)},
                     {"reble.model", model},
                     {"reble.ast_hash", version.fingerprint},
                     {"reble.source_hash", version.source_hash},
                     {"reble.branch", branch},
                     {"reble.run_id", run_id},
                     {"reble.changeset", changeset},
                     {"reble.base", base},
                     {"reble.inputs", nlohmann::json(inputs).dump()},
                     {"reble.spec_id", std::to_string(spec_id)},
                     {"reble.sort_order_id", std::to_string(sort_order_id)}};
  for (const auto& [key, value] : Properties{{"reble.author", author},
                                             {"reble.commit", commit},
                                             {"reble.promote", promote},
                                             {"reble.engine", engine},
                                             {"reble.day", day},
                                             {kProjectKey, project},
                                             {kFilesKey, stored_files(files)},
                                             {kSqlKey, sql}}) {
    if (!value.empty()) summary[key] = value;
  }
  if (!order.empty()) summary[kOrderKey] = nlohmann::json(order).dump();
  if (!kept.empty()) summary[kKeptKey] = nlohmann::json(kept).dump();
  if (memory) summary[kMemoryKey] = nlohmann::json(*memory).dump();
  if (found && found != FoundFacts()) summary[kFoundKey] = nlohmann::json(*found).dump();
  if (!descriptions.author.empty())
    summary[kDescriptionsKey] = dump_json(Json(nlohmann::json(descriptions)));
  if (describes != Describes::No)
    summary[kDescribesKey] = describes == Describes::Only ? "only" : "also";
  if (is_reshaped) summary[kReshapedKey] = "true";
  return summary;
}

const InputVersion* Provenance::read_of(const TableName& name, const std::string& uuid) const {
  auto read = inputs.find(name.text());
  if (read == inputs.end() && !uuid.empty())
    read = std::ranges::find(inputs, uuid, [](const auto& input) { return input.second.uuid; });
  return read == inputs.end() ? nullptr : &read->second;
}

bool is_placeholder(const Snapshot& snapshot) {
  return property(snapshot.summary, "reble.seed") == "true";
}

std::vector<SizedFile> kept_files(const Snapshot& snapshot) {
  std::vector<SizedFile> files;
  if (!snapshot.summary.contains(kKeptKey)) return files;
  for (const KeptRows& kept :
       from_summary(snapshot.summary, "a snapshot").value_or(Provenance()).kept) {
    if (!kept.path.empty()) files.push_back({kept.path, kept.bytes});
  }
  return files;
}

bool is_ours(const Snapshot& snapshot) { return snapshot.summary.contains(kFormatKey); }

Properties placeholder_summary(const Provenance& provenance) {
  Properties summary = provenance.to_summary();
  for (const char* key :
       {"reble.inputs", "reble.base", "reble.spec_id", "reble.sort_order_id", "reble.day",
        kFilesKey, kFoundKey, kSqlKey, kOrderKey, kDescriptionsKey, kDescribesKey})
    summary.erase(key);
  summary["reble.seed"] = "true";
  return summary;
}

Properties own_summary(const TableState& state) { return own_entries(last_write(state)->summary); }

Properties compaction_summary(const TableState& state) {
  Properties summary = provenance_of(state) && schema_written(state) == state.schema_id
                           ? own_summary(state)
                           : Properties();
  summary.erase(kSqlKey);
  summary[kSameRowsKey] = std::to_string(rows_version(state));
  if (const auto arrival = last_arrival(state); arrival && arrival->is_exact)
    summary[kArrivalKey] = std::to_string(arrival->at_ms);
  return summary;
}

std::optional<int> schema_written(const TableState& state) { return last_write(state)->schema_id; }

int64_t rows_version(const TableState& state) {
  const Snapshot* snapshot = last_write(state);
  if (snapshot == nullptr || is_placeholder(*snapshot)) return 0;
  return number_property(snapshot->summary, kSameRowsKey, snapshot->id);
}

std::optional<TableState> state_with_rows(const TableState& later, int64_t rows) {
  const TableMetadata& table = later.table->metadata;
  TableState state = later;
  // The newest that has them, from which the fewest commits lead to the later state.
  for (size_t left = table.snapshots.size(); state.snapshot() != nullptr && left > 0; --left) {
    if (rows_version(state) == rows) return state;
    state.snapshot_id = state.snapshot()->parent_id;
  }
  state.snapshot_id.reset();
  if (rows == 0) return state;
  for (const Snapshot& snapshot : table.snapshots) {
    state.snapshot_id = snapshot.id;
    if (number_property(snapshot.summary, kSameRowsKey, snapshot.id) == rows) return state;
  }
  return std::nullopt;
}

Fields columns_read(const TableState& state, const QueryFacts& reader) {
  Fields read = state.schema().fields;
  std::erase_if(read, [&](const Field& column) { return !reader.may_read(column.name); });
  return read;
}

InputVersion input_version(const TableState& state, const QueryFacts& reader) {
  if (!state.table) return {};
  std::string columns;
  for_each_field(columns_read(state, reader), [&](const Field& field) {
    columns += std::format("{}:{}:{};", field.id, dump_json(field.name), field.type.text());
  });
  return {state.table->metadata.uuid, rows_version(state),
          sha256_hex(columns).substr(0, kShortHash)};
}

std::optional<Provenance> provenance_of(const TableState& state) {
  const Snapshot* snapshot = last_write(state);
  if (snapshot == nullptr) return std::nullopt;
  const std::string place = "table " + state.table->name.text();
  // Our own compactions carry it on, for when the build has expired.
  if (!is_compaction(*snapshot) || is_ours(*snapshot))
    return from_summary(snapshot->summary, place);
  const Properties mirror = mirrored_summary(state.table->metadata);
  if (snapshot->parent_id != number_property(mirror, "snapshot", 0)) return std::nullopt;
  return from_summary(mirror, place);
}

std::optional<Provenance> last_promoted(const TableMetadata& table, const std::string& base) {
  return from_summary(mirrored_summary(table, base), "the table at " + table.location);
}

std::optional<Provenance> last_build(const TableState& state, const std::string& base) {
  if (rows_version(state) == 0) return std::nullopt;
  return provenance_of(state)
      .or_else([&] { return last_promoted(state.table->metadata, base); })
      .or_else([&] { return last_promoted(state.table->metadata); });
}

std::optional<LastEdit> last_edit(const TableMetadata& table, const std::string& base) {
  try {
    return nlohmann::json::parse(property(table.properties, key_for(kLastEditKey, base)))
        .get<LastEdit>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::map<std::string, TableName> bare_names_in(const Provenance& build, const TableName& table,
                                               const QueryFacts& query) {
  std::map<std::string, TableName> meanings{{lower(table.name), table}};
  for (const std::string& read : build.inputs | std::views::keys) {
    const TableName input = table_called(read, "");
    const bool is_spelt_out = std::ranges::any_of(
        query.tables, [&](const Strings& parts) { return same_name(join(parts, "."), read); });
    if (!is_spelt_out || !meanings.contains(lower(input.name))) meanings[lower(input.name)] = input;
  }
  return meanings;
}

std::string recorded_sql(const TableMetadata& table, const std::string& source_hash) {
  const auto sql_in = [&](const Properties& summary) {
    return property(summary, "reble.source_hash") == source_hash ? property(summary, kSqlKey) : "";
  };
  for (const Snapshot& snapshot : table.snapshots) {
    if (std::string sql = sql_in(snapshot.summary); !sql.empty()) return sql;
  }
  return sql_in(mirrored_summary(table));
}

Strings history_keys(const std::string& base) {
  return {key_for(kMirrorKey, base), key_for(kSupersededKey, base),
          key_for(kSupersededFilesKey, base), key_for(kLastEditKey, base),
          key_for(kSupersededDescriptionsKey, base)};
}

bool are_superseded(const TableMetadata& table, const Properties& files, const std::string& base) {
  return property(table.properties, key_for(kSupersededFilesKey, base))
      .contains(files_entry(stored_files(files)));
}

bool are_superseded(const TableMetadata& table, const Descriptions& descriptions,
                    const std::string& base) {
  return property(table.properties, key_for(kSupersededDescriptionsKey, base))
      .contains(descriptions.digest());
}

std::optional<std::string> project_behind(const Snapshot& snapshot, const TableName& table) {
  return project_in(snapshot.summary, table);
}

std::optional<std::string> owner_of(const Table& table, const std::string& base) {
  const TableMetadata& metadata = table.metadata;
  for (const std::string& ref : {base, std::string(kMain)}) {
    if (auto project = project_in(mirrored_summary(metadata, ref), table.name)) return project;
  }
  const Snapshot* snapshot = metadata.snapshot(metadata.head(metadata.head(base) ? base : kMain));
  for (size_t left = metadata.snapshots.size(); left > 0 && snapshot != nullptr; --left) {
    // A placeholder in a table that a user made says nothing of whose it is.
    if (is_placeholder(*snapshot) && !snapshot->summary.contains(kCreatedTableKey)) break;
    if (auto project = project_behind(*snapshot, table.name)) return project;
    snapshot = metadata.snapshot(snapshot->parent_id);
  }
  return std::nullopt;
}

bool was_made_by_model(const TableState& state, const std::string& base) {
  return state.table && ((state.snapshot() != nullptr && is_placeholder(*state.snapshot()) &&
                          state.snapshot()->summary.contains(kCreatedTableKey)) ||
                         was_built_by_model(state, base));
}

bool has_rows_of_no_model(const TableState& state, const std::string& base) {
  return rows_version(state) != 0 && !provenance_of(state) && !was_built_by_model(state, base);
}

bool is_superseded(const TableMetadata& table, const ModelVersion& version,
                   const std::string& base) {
  return std::ranges::any_of(split_list(property(table.properties, key_for(kSupersededKey, base))),
                             [&](const std::string& entry) { return is_entry_of(entry, version); });
}

Properties promoted_properties(const TableMetadata& table, const Snapshot& built,
                               const std::optional<ModelVersion>& replaced,
                               const std::string& base) {
  Properties mirror = own_entries(built.summary);
  mirror["snapshot"] = std::to_string(built.id);
  if (std::string sql = recorded_sql(table, property(mirror, "reble.source_hash")); !sql.empty())
    mirror[kSqlKey] = std::move(sql);
  Properties properties{{key_for(kMirrorKey, base), dump_json(Json(mirror))}};

  const ModelVersion version{property(mirror, "reble.ast_hash"),
                             property(mirror, "reble.source_hash")};
  const std::string key = key_for(kSupersededKey, base);
  Strings superseded = split_list(property(table.properties, key));
  if (replaced) superseded.push_back(history_entry(*replaced));
  std::erase_if(superseded, [&](const std::string& entry) { return is_entry_of(entry, version); });
  while (superseded.size() > kMaxSuperseded) superseded.erase(superseded.begin());
  if (!superseded.empty() || table.properties.contains(key))
    properties[key] = join(superseded, ",");

  const Properties before = mirrored_summary(table, base);
  if (!replaced || !replaced->same_as(version))
    properties[key_for(kLastEditKey, base)] = dump_json(Json(nlohmann::json(
        LastEdit{property(mirror, "reble.run_id"), property(mirror, "reble.changeset"),
                 property(mirror, "reble.author"), property(before, kSqlKey)})));

  note_superseded_descriptions(table, before, mirror, base, properties);
  const std::string files_before = property(before, kFilesKey);
  if (!files_before.empty() && files_before != property(mirror, kFilesKey)) {
    Strings entries = split_list(property(table.properties, key_for(kSupersededFilesKey, base)));
    entries.push_back(files_entry(files_before));
    std::erase(entries, files_entry(property(mirror, kFilesKey)));
    if (entries.size() > kMaxSupersededFiles) entries.erase(entries.begin());
    properties[key_for(kSupersededFilesKey, base)] = join(entries, ",");
  }
  return properties;
}

}  // namespace reble
