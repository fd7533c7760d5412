#include "publish/take_back.h"

#include <format>

#include "iceberg/name_mapping.h"
#include "iceberg/name_rules.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr size_t kMaxRevertedHashes = 40;

std::string reverted_key(const std::string& base_ref) {
  return base_ref == kMain ? "reble.reverted" : "reble.reverted." + base_ref;
}

}  // namespace

// The mirror is set in the very commit that moves the base, and outlives later writes and expiry.
bool is_published(const TablePtr& table, const JournalEntry& entry, const std::string& base_ref) {
  const auto promoted = table && table->metadata.uuid == entry.uuid
                            ? last_promoted(table->metadata, base_ref)
                            : std::nullopt;
  return promoted && promoted->run_id == entry.run_id;
}

Change undoing(const TableMetadata& table, const std::string& base_ref,
               const Descriptions& descriptions) {
  Change undo;
  undo.updates.push_back(table.refs.contains(base_ref)
                             ? Update(SetRef{base_ref, table.refs.at(base_ref)})
                             : RemoveRef{base_ref});
  Strings keys = history_keys(base_ref);
  if (base_ref == kMain &&
      comment_update(table, descriptions, last_promoted(table).value_or(Provenance()).descriptions))
    keys.emplace_back(kCommentKey);
  for (const std::string& key : keys)
    undo.updates.push_back(table.properties.contains(key)
                               ? Update(SetProperties{{{key, table.properties.at(key)}}})
                               : RemoveProperties{{key}});
  if (base_ref != kMain) return undo;
  undo.updates.insert(undo.updates.end(), {SetCurrentSchema{table.current_schema_id},
                                           SetDefaultSpec{table.default_spec_id},
                                           SetDefaultSortOrder{table.default_sort_order_id}});
  if (table.properties.contains(kNameMappingKey))
    undo.updates.emplace_back(
        SetProperties{{{kNameMappingKey, table.properties.at(kNameMappingKey)}}});
  return undo;
}

SnapshotId head_before(const JournalEntry& entry) {
  const Change undo = change_from_json(parse_json(entry.undo));
  const auto* back = std::get_if<SetRef>(&undo.updates.at(0));
  return back == nullptr ? SnapshotId() : back->ref.snapshot_id;
}

std::string why_earlier_state_is_gone(const TableMetadata& table, const JournalEntry& entry) {
  if (const SnapshotId before = head_before(entry); before && table.snapshot(before) == nullptr)
    return "no longer has the snapshot from before, which has expired (on Nessie, any other "
           "engine's commit drops it)";
  for (const Update& update : change_from_json(parse_json(entry.undo)).updates) {
    const auto* earlier = std::get_if<SetCurrentSchema>(&update);
    try {
      if (earlier != nullptr) check_partition_names(table.specs, table.schema(earlier->id));
    } catch (const Error& error) {
      return std::format("cannot have its earlier columns again: {}", error.what());
    }
  }
  return {};
}

std::string why_not_restorable(const TablePtr& table, const JournalEntry& entry,
                               const std::string& base_ref) {
  const TableMetadata& metadata = table->metadata;
  const TableState now = TableState::at_ref(table, base_ref);
  const Provenance promoted = last_promoted(metadata, base_ref).value_or(Provenance());
  if (rows_version(now) != entry.rows) return "has been written to since";
  if (now.schema_id != entry.schema_id) return "has had its columns changed since";
  if (base_ref == kMain && (promoted.spec_id != metadata.default_spec_id ||
                            promoted.sort_order_id != metadata.default_sort_order_id))
    return "has had its partitioning or sort order changed since";
  return why_earlier_state_is_gone(metadata, entry);
}

bool restore(Transaction& transaction, const TablePtr& table, const JournalEntry& entry,
             const std::string& base_ref, const Properties& noted) {
  if (!why_not_restorable(table, entry, base_ref).empty()) return false;
  const TableMetadata& metadata = table->metadata;
  Change undo = change_from_json(parse_json(entry.undo));
  // A comment that someone has set since is theirs.
  const bool keeps_comment =
      property(metadata.properties, kCommentKey) !=
      last_promoted(metadata, base_ref).value_or(Provenance()).descriptions.table;
  std::erase_if(undo.updates, [&](const Update& update) {
    const auto* set = std::get_if<SetProperties>(&update);
    const auto* removed = std::get_if<RemoveProperties>(&update);
    if ((set != nullptr && set->values.contains(kCommentKey)) ||
        (removed != nullptr && removed->keys.at(0) == kCommentKey))
      return keeps_comment;
    return removed != nullptr && !metadata.properties.contains(removed->keys.at(0));
  });
  if (!noted.empty()) undo.updates.emplace_back(SetProperties{noted});
  undo.requirements = {AssertUuid{metadata.uuid}, AssertRef{base_ref, metadata.head(base_ref)},
                       AssertCurrentSchema{metadata.current_schema_id}};
  transaction.add(table->name, undo);
  return true;
}

Properties reverted_properties(const TableMetadata& table, const JournalEntry& entry,
                               const std::string& base_ref) {
  const auto promoted = last_promoted(table, base_ref);
  if (!promoted) return {};
  Strings undone;
  if (!promoted->version.same_as({entry.replaced_fingerprint, entry.replaced_source_hash}))
    undone = {promoted->version.fingerprint, promoted->version.source_hash};
  if (promoted->describes != Describes::No) undone.push_back(promoted->descriptions.digest());
  if (undone.empty()) return {};
  Strings hashes = split_list(property(table.properties, reverted_key(base_ref)));
  hashes.append_range(undone);
  while (hashes.size() > kMaxRevertedHashes) hashes.erase(hashes.begin());
  return {{reverted_key(base_ref), join(hashes, ",")}};
}

bool was_reverted(const TableMetadata& table, const ModelVersion& version,
                  const std::string& base_ref) {
  const Strings hashes = split_list(property(table.properties, reverted_key(base_ref)));
  return std::ranges::contains(hashes, version.fingerprint) ||
         std::ranges::contains(hashes, version.source_hash);
}

}  // namespace reble
