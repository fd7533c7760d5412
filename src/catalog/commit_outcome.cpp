#include "catalog/commit_outcome.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/threads.h"

namespace reble {
namespace {

using Outcome = CommitResult::Outcome;

constexpr int kMaxTries = 3;
constexpr int64_t kFirstPauseMs = 100;

bool descends_from(const TableMetadata& table, SnapshotId id, SnapshotId ancestor) {
  for (size_t steps = 0; id && id != ancestor && steps <= table.snapshots.size(); ++steps)
    id = table.snapshot(id) != nullptr ? table.snapshot(id)->parent_id : std::nullopt;
  return id && id == ancestor;
}

// A ref that was moved forward may have been moved further since.
bool is_reflected(const TableMetadata& table, const SetRef& moved, const Change& change) {
  const SnapshotId head = table.head(moved.name);
  const bool moved_back =
      std::ranges::any_of(change.requirements, [&](const Requirement& requirement) {
        const auto* before = std::get_if<AssertRef>(&requirement);
        return before != nullptr && before->ref == moved.name &&
               descends_from(table, before->snapshot_id, moved.ref.snapshot_id);
      });
  return head == moved.ref.snapshot_id ||
         (!moved.ref.is_tag && !moved_back && descends_from(table, head, moved.ref.snapshot_id));
}

// What later writers may change, and so what is left of a table to compare.
Json settings_of(TableMetadata table) {
  table.last_updated_ms = 0;
  table.snapshot_log.clear();
  return to_json(table);
}

std::set<TableName> find_landed(const Changes& changes, const std::vector<TablePtr>& tables) {
  std::set<TableName> landed;
  for (const auto& [entry, table] : std::views::zip(changes, tables)) {
    if (!entry.second.updates.empty() &&
        has_landed(table ? &table->metadata : nullptr, entry.second))
      landed.insert(entry.first);
  }
  return landed;
}

bool any_conflict(const Changes& changes, const std::vector<TablePtr>& tables) {
  return std::ranges::any_of(
      std::views::zip(changes | std::views::values, tables), [](const auto& pair) {
        const auto& [change, table] = pair;
        return find_conflict(table ? &table->metadata : nullptr, change).has_value();
      });
}

// Empty if the commit has not landed and still could.
std::optional<SettledCommit> look_at_tables(Catalog& catalog, const Changes& changes,
                                            const CommitResult& answer) {
  const auto tables =
      catalog.load_tables(changes | std::views::keys | std::ranges::to<std::vector>());
  std::set<TableName> landed = find_landed(changes, tables);
  const auto writes = std::ranges::count_if(
      changes | std::views::values, [](const Change& change) { return !change.updates.empty(); });
  if (std::ssize(landed) == writes && writes > 0) return SettledCommit();
  if (answer.outcome != Outcome::Conflict && !any_conflict(changes, tables)) return std::nullopt;
  return SettledCommit{{Outcome::Conflict, answer.reason}, std::move(landed)};
}

}  // namespace

bool has_landed(const TableMetadata* table, const Change& change) {
  if (table == nullptr) return false;
  // Ids that we drew at random are proof, either way.
  std::vector<Update> others;
  for (const Update& update : change.updates) {
    if (const auto* added = std::get_if<AddSnapshot>(&update))
      return table->snapshot(added->snapshot.id) != nullptr;
    if (!std::holds_alternative<SetRef>(update)) others.push_back(update);
  }
  for (const Update& update : change.updates) {
    if (const auto* assigned = std::get_if<AssignUuid>(&update);
        assigned != nullptr && table->uuid != assigned->uuid)
      return false;
    if (const auto* moved = std::get_if<SetRef>(&update);
        moved != nullptr && !is_reflected(*table, *moved, change))
      return false;
  }
  try {
    return settings_of(apply_updates(*table, others, 0)) == settings_of(*table);
  } catch (const Error&) {
    return false;
  }
}

SettledCommit commit_and_settle(Catalog& catalog, const Changes& changes) {
  CommitResult answer = catalog.commit(changes);

  if (answer.outcome == Outcome::Committed ||
      (answer.outcome == Outcome::Conflict && catalog.is_exact()))
    return {answer};
  const Uninterruptible finding_out;
  for (int tries = 1; tries <= kMaxTries; ++tries) {
    try {
      if (const auto settled = look_at_tables(catalog, changes, answer)) return *settled;
      if (tries == kMaxTries) break;
      pause_for(kFirstPauseMs * tries);
      answer = catalog.commit(changes);
      if (answer.outcome == Outcome::Committed) return {answer};
    } catch (const Error& error) {
      answer = {Outcome::Unknown, error.what()};
      if (error.code() == Exit::Usage) break;  // The client has tried again by itself.
    }
  }
  return {{Outcome::Unknown, answer.reason}};
}

}  // namespace reble
