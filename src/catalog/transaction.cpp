#include "catalog/transaction.h"

#include <format>
#include <thread>

#include "base/ids.h"
#include "base/threads.h"

namespace reble {
namespace {

constexpr int kMaxAttempts = 60;

// Random, so that writers that collided do not collide again.
void back_off(int attempt) {
  const int64_t limit_ms = int64_t{2} << std::min(attempt, 7);
  std::this_thread::sleep_for(std::chrono::milliseconds(random_positive_id() % limit_ms));
}

std::vector<Update> creating_updates(const Warehouse& warehouse, const TableName& name,
                                     const TableDefinition& definition) {
  return {AssignUuid{random_uuid()},
          SetFormatVersion{std::max(2, lowest_format_version(definition.schema.fields))},
          SetLocation{warehouse.catalog.location_for(name)},
          AddSchema{definition.schema},
          SetCurrentSchema{kLastAdded},
          AddSpec{definition.spec},
          SetDefaultSpec{kLastAdded},
          AddSortOrder{definition.order},
          SetDefaultSortOrder{kLastAdded},
          SetProperties{definition.properties}};
}

}  // namespace

TableMetadata define_table(const Warehouse& warehouse, const TableName& name,
                           const TableDefinition& definition) {
  return apply_updates({}, creating_updates(warehouse, name, definition), warehouse.clock());
}

Change& Transaction::change(const Table& table) {
  const auto [entry, is_new] = changes_.try_emplace(table.name);
  if (is_new && !table.metadata.uuid.empty()) {
    entry->second.requirements.emplace_back(AssertUuid{table.metadata.uuid});
  }
  return entry->second;
}

Table Transaction::create(const TableName& name, const TableDefinition& definition) {
  warehouse_.catalog.ensure_namespace(name.space);
  std::vector<Update> updates = creating_updates(warehouse_, name, definition);
  Table table{.name = name, .metadata = apply_updates({}, updates, now_ms())};
  changes_[name] = {{AssertCreate{}}, std::move(updates)};
  return table;
}

Snapshot Transaction::add_snapshot(const Table& table, SnapshotRequest request) {
  request.now_ms = now_ms();
  Snapshot snapshot = write_snapshot(warehouse_.storage, table.metadata, request, written_);
  change(table).updates.emplace_back(AddSnapshot{snapshot});
  return snapshot;
}

void Transaction::move_branch(const Table& table, const std::string& branch, int64_t snapshot_id) {
  const auto existing = table.metadata.refs.find(branch);
  Ref ref = existing == table.metadata.refs.end() ? Ref() : existing->second;
  ref.snapshot_id = snapshot_id;
  change(table).requirements.emplace_back(AssertRef{branch, table.metadata.head(branch)});
  change(table).updates.emplace_back(SetRef{branch, ref});
}

void commit_with_retry(const Warehouse& warehouse,
                       const std::function<void(Transaction&)>& prepare) {
  for (int attempt = 1;; ++attempt) {
    Transaction transaction(warehouse);
    const auto clean_up = [&] {
      for (const std::string& location : transaction.written_) warehouse.storage.remove(location);
    };
    CommitResult result;
    try {
      throw_if_interrupted();
      prepare(transaction);
      if (!transaction.changes_.empty()) result = warehouse.catalog.commit(transaction.changes_);
    } catch (...) {
      clean_up();
      throw;
    }
    if (result.outcome == CommitResult::Outcome::Committed) return;
    if (result.outcome == CommitResult::Outcome::Unknown) {
      throw UnknownOutcome(std::format("the outcome of a commit is unknown: {}", result.reason),
                           "no file was deleted; look at the table before you try again");
    }
    clean_up();
    if (attempt == kMaxAttempts) {
      throw Error(
          std::format("gave up after {} conflicts with other writers ({})", attempt, result.reason),
          "nothing was changed; try again");
    }
    back_off(attempt);
  }
}

}  // namespace reble
