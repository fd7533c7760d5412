#include "publish/state.h"

#include <format>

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JournalEntry, table, uuid, snapshot_id, rows,
                                                schema_id, run_id, base_token, replaced_fingerprint,
                                                replaced_source_hash, undo, retires, renamed_to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Departures, retired, renamed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Journal, entries, run_id, is_aborting, migrations,
                                                changeset, author, commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rehearsal::Revision, version, description, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rehearsal::Table, base, schema, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rehearsal, revisions, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LoggedPromote, id, at_ms, changeset, author, commit,
                                                branch, base_ref, migrations, file, is_reverting,
                                                undoing_migrations, reverted_ms, reverted_by,
                                                evicted_file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BranchRecord, name, epoch, base_ref, author,
                                                created_ms, last_run_id, bindings, scope, deferred,
                                                named, anchors, repinned, transient, journal,
                                                rehearsal, orders, variables, departures)

namespace {

constexpr const char* kPromotedKey = "reble.state.promoted";
constexpr const char* kLogKey = "reble.state.log";
constexpr std::string_view kBranchPrefix = "reble.state.branch.";
constexpr const char* kChecksKey = "reble.state.checks";
constexpr const char* kNamespacesKey = "reble.state.namespaces";
constexpr size_t kMaxPromoted = 100;
constexpr size_t kMaxOtherChecks = 200;

std::string stored(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Journal Journal::from_text(std::string_view text) {
  return nlohmann::json::parse(text).get<Journal>();
}

std::string Journal::text() const { return stored(*this); }

std::vector<TableName> Journal::tables() const {
  return entries | std::views::transform(&JournalEntry::table) | std::ranges::to<std::vector>();
}

size_t Journal::table_count() const {
  return std::set<TableName>(std::from_range, tables()).size();
}

State::State(TableName name, TablePtr table) : table_(std::move(name), std::move(table)) {
  try {
    for (const auto& [key, value] : table_.values()) {
      if (key == kPromotedKey) nlohmann::json::parse(value).get_to(promoted_);
      if (key == kLogKey) nlohmann::json::parse(value).get_to(log_);
      if (key == kChecksKey) known_checks_ = split_list(value);
      if (!key.starts_with(kBranchPrefix)) continue;
      nlohmann::json::parse(value).get_to(branches_[key.substr(kBranchPrefix.size())]);
    }
  } catch (const Json::exception& error) {
    throw table_.damaged(error);
  }
}

State State::load(Catalog& catalog, const std::string& space) {
  const TableName name{space, kStateTable};
  return {name, catalog.load_table(name)};
}

State State::with_current_leases(Catalog& catalog) const {
  State now = load(catalog, table_.name().space);
  return now.branches_ == branches_ ? now : *this;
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
              "look at reble status, then promote again");
}

bool State::was_promoted(const Binding& changeset, const std::string& branch) const {
  return std::ranges::any_of(promoted_, [&](const auto& entry) {
    return branch.empty() ? entry.second.names(changeset) : entry.first == branch;
  });
}

void State::refuse_unfinished_migrations(const std::string& except) const {
  for (const auto& [name, record] : branches_) {
    if (name != except && !record.journal.migrations.empty())
      throw Error(
          Exit::Blocked,
          std::format("the promote of {} has migrations, and has not finished", name),
          std::format("unless it is still running, reble promote --branch {} finishes it", name));
  }
  for (const LoggedPromote& promote : log_) {
    if (!promote.undoing_migrations.empty())
      throw Error(
          Exit::Blocked,
          std::format("the revert of {} has migrations, and has not finished", promote.id),
          std::format("unless it is still running, reble revert {} finishes it", promote.id));
  }
}

void State::note_checks(const Strings& hashes) {
  if (hashes.empty()) return;
  const std::set<std::string> present(hashes.begin(), hashes.end());
  std::erase_if(known_checks_, [&](const std::string& hash) { return present.contains(hash); });
  if (known_checks_.size() > kMaxOtherChecks)
    known_checks_.erase(known_checks_.begin(), known_checks_.end() - kMaxOtherChecks);
  known_checks_.append_range(present);
}

std::set<std::string> State::namespaces() const {
  try {
    return nlohmann::json::parse(property(table_.values(), kNamespacesKey, "[]"))
        .get<std::set<std::string>>();
  } catch (const Json::exception& error) {
    throw table_.damaged(error);
  }
}

void State::note_namespaces(const std::set<TableName>& tables) {
  std::set<std::string> spaces = namespaces();
  for (const TableName& table : tables) spaces.insert(table.space);
  spaces.erase(table_.name().space);
  if (!spaces.empty()) table_.set(kNamespacesKey, stored(spaces));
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

void State::assert_unchanged(Transaction& transaction) const {
  table_.assert_unchanged(transaction);
}

void State::save(Transaction& transaction) const {
  StateTable next = table_;
  next.set(kPromotedKey, stored(promoted_));
  if (!log_.empty()) next.set(kLogKey, stored(log_));
  if (!known_checks_.empty()) next.set(kChecksKey, join(known_checks_, ","));
  for (const auto& [name, before] : table_.under(kBranchPrefix)) {
    if (!branches_.contains(name)) next.erase(std::string(kBranchPrefix) + name);
  }
  for (const auto& [name, record] : branches_) {
    // An untouched record keeps its text, and with it any field that a later version added.
    const std::string key = std::string(kBranchPrefix) + name;
    const std::string before = property(table_.values(), key);
    if (before.empty() || nlohmann::json::parse(before).get<BranchRecord>() != record)
      next.set(key, stored(record));
  }
  next.save(transaction);
}

}  // namespace reble
