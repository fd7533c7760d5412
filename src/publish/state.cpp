#include "publish/state.h"

#include <format>

#include "base/ids.h"

namespace reble {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableName, space, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Binding, changeset, source, owner)

// Written by hand for the sake of the optional snapshot id.
static void to_json(nlohmann::json& json, const Anchor& anchor) {
  json = {{"uuid", anchor.uuid},
          {"schema_id", anchor.schema_id},
          {"token", anchor.token},
          {"tag", anchor.tag}};
  if (anchor.snapshot_id) json["snapshot_id"] = *anchor.snapshot_id;
}

static void from_json(const nlohmann::json& json, Anchor& anchor) {
  anchor = {.uuid = json.at("uuid"),
            .schema_id = json.at("schema_id"),
            .token = json.at("token"),
            .tag = json.at("tag")};
  if (json.contains("snapshot_id")) anchor.snapshot_id = json.at("snapshot_id").get<int64_t>();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BranchRecord, name, epoch, base_ref, author,
                                                created_ms, last_run_id, bindings, scope, deferred,
                                                named, anchors, repinned)

namespace {

constexpr int kStateVersion = 1;
constexpr const char* kVersionKey = "reble.state.version";
constexpr const char* kPromotedKey = "reble.state.promoted";
constexpr std::string_view kBranchPrefix = "reble.state.branch.";
constexpr size_t kMaxPromoted = 100;

std::string stored(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

TableDefinition table_definition() {
  const Field column{.id = 1,
                     .name = "unused",
                     .type = {.kind = Kind::String},
                     .doc = "The state is in the table's properties."};
  return {.schema = {.fields = {column}},
          .properties = {{"write.metadata.delete-after-commit.enabled", "true"},
                         {"write.metadata.previous-versions-max", "50"}}};
}

}  // namespace

State::State(TableName name, TablePtr table) : name_(std::move(name)), table_(std::move(table)) {
  if (!table_) return;
  const Properties& properties = table_->metadata.properties;
  if (const int64_t version = number_property(properties, kVersionKey, 0);
      version != kStateVersion) {
    throw Error(
        std::format("table {} has state format {}, and this reble reads {}", name_.text(), version,
                    kStateVersion),
        version > kStateVersion ? "upgrade reble" : "reble needs that table name for itself");
  }
  try {
    for (const auto& [key, value] : properties) {
      if (key == kPromotedKey) nlohmann::json::parse(value).get_to(promoted_);
      if (!key.starts_with(kBranchPrefix)) continue;
      nlohmann::json::parse(value).get_to(branches_[key.substr(kBranchPrefix.size())]);
    }
  } catch (const Json::exception& error) {
    throw Error(std::format("table {}, {}: damaged branch state: {}", name_.text(),
                            table_->metadata_location, describe(error)));
  }
}

State State::load(Catalog& catalog, const std::string& space) {
  const TableName name{space, kStateTable};
  return {name, catalog.load_table(name)};
}

const BranchRecord* State::find(const std::string& branch) const {
  const auto found = branches_.find(branch);
  return found == branches_.end() ? nullptr : &found->second;
}

const BranchRecord* State::bound_to(const Binding& changeset) const {
  for (const auto& [name, record] : branches_) {
    if (std::ranges::any_of(record.bindings,
                            [&](const Binding& bound) { return bound.names(changeset); }))
      return &record;
  }
  return nullptr;
}

const BranchRecord& State::still_open(const BranchRecord& known) const {
  const BranchRecord* record = find(known.name);
  if (record == nullptr || record->epoch != known.epoch) {
    throw Error(
        std::format("the branch {} was promoted or discarded by another command", known.name),
        "look at reble status, then run again");
  }
  return *record;
}

const BranchRecord& State::still_same(const BranchRecord& known) const {
  const BranchRecord& record = still_open(known);
  if (record == known) return record;
  throw Error(Exit::Blocked, std::format("another command has changed the branch {}", known.name),
              "nothing was published; look at reble status, then promote again");
}

bool State::was_promoted(const Binding& changeset, const std::string& branch) const {
  return std::ranges::any_of(promoted_, [&](const auto& entry) {
    return branch.empty() ? entry.second.names(changeset) : entry.first == branch;
  });
}

void State::put(const BranchRecord& record) {
  const auto taken = [&](const Binding& other) {
    return std::ranges::any_of(record.bindings,
                               [&](const Binding& own) { return own.names(other); });
  };
  for (auto& [name, other] : branches_) {
    if (name != record.name) std::erase_if(other.bindings, taken);
  }
  std::erase_if(promoted_, [&](const auto& entry) { return taken(entry.second); });
  branches_[record.name] = record;
}

void State::close(const BranchRecord& record, bool promoted) {
  for (auto& [name, other] : branches_) {
    if (other.base_ref == record.name) other.base_ref = record.base_ref;
  }
  for (const Binding& binding : record.bindings) {
    if (promoted) promoted_.emplace_back(record.name, binding);
  }
  while (promoted_.size() > kMaxPromoted) promoted_.erase(promoted_.begin());
  branches_.erase(std::string(record.name));
}

Properties State::to_properties() const {
  Properties properties{{kVersionKey, std::to_string(kStateVersion)},
                        {kPromotedKey, stored(promoted_)}};
  for (const auto& [name, record] : branches_) {
    // An untouched record keeps its text, and with it any field that a later version added.
    const std::string key = std::string(kBranchPrefix) + name;
    const std::string before = table_ ? property(table_->metadata.properties, key) : "";
    const bool untouched =
        !before.empty() && nlohmann::json::parse(before).get<BranchRecord>() == record;
    properties[key] = untouched ? before : stored(record);
  }
  return properties;
}

void State::assert_unchanged(Transaction& transaction) const {
  transaction.change(*table_).requirements.emplace_back(
      AssertRef{kMain, table_->metadata.head(kMain)});
}

void State::save(Transaction& transaction) const {
  const Table table = table_ ? *table_ : transaction.create(name_, table_definition());
  const TableMetadata& metadata = table.metadata;
  SetProperties set{to_properties()};
  RemoveProperties removed;
  for (const auto& [key, value] : metadata.properties) {
    if (key.starts_with(kBranchPrefix) && !set.values.contains(key)) removed.keys.push_back(key);
    if (property(set.values, key) == value) set.values.erase(key);
  }
  if (set.values.empty() && removed.keys.empty()) {
    assert_unchanged(transaction);
    return;
  }

  // Catalogs cannot assert properties, so each change moves main to a new, empty snapshot.
  // They all share the first one's manifest list, and only the newest is kept.
  Snapshot next;
  if (const Snapshot* head = metadata.snapshot(metadata.head(kMain))) {
    next = *head;
    next.id = random_positive_id();
    next.parent_id.reset();
    next.sequence_number = metadata.last_sequence_number + 1;
    next.timestamp_ms = std::max(transaction.now_ms(), metadata.last_updated_ms);
    transaction.change(table).updates.emplace_back(AddSnapshot{next});
  } else {
    next = transaction.add_snapshot(table, {.schema_id = metadata.current_schema_id});
  }
  transaction.move_branch(table, kMain, next.id);
  RemoveSnapshots earlier;
  for (const Snapshot& snapshot : metadata.snapshots) earlier.ids.push_back(snapshot.id);
  auto& updates = transaction.change(table).updates;
  updates.insert(updates.end(), {earlier, set, removed});
}

}  // namespace reble
