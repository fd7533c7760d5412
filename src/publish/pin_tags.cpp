#include "publish/pin_tags.h"

#include <format>
#include <ranges>

#include "catalog/encryption.h"
#include "publish/refs.h"

namespace reble {

void PinTags::set(const TableState& state, const std::string& tag, const BranchRecord& record,
                  int64_t keep_ms) {
  place(state, tag, record, keep_ms, true);
}

void PinTags::restore(const TableState& state, const std::string& tag, const BranchRecord& record,
                      int64_t keep_ms) {
  place(state, tag, record, keep_ms, false);
}

void PinTags::place(const TableState& state, const std::string& tag, const BranchRecord& record,
                    int64_t keep_ms, bool is_new) {
  const Snapshot* snapshot = state.snapshot();
  if (snapshot == nullptr || catalog_.expires_snapshots_itself()) {
    remove(state.table, tag);
    return;
  }
  if (!is_new && state.table->metadata.head(tag) == snapshot->id) return;
  const Ref ref{.snapshot_id = snapshot->id,
                .is_tag = true,
                .max_ref_age_ms = max_ref_age(transaction_, *snapshot, keep_ms)};
  Edit edit{state.table, tag, SetRef{tag, ref, record.name}};
  if (is_new && !record.transient)
    edit.warning =
        std::format("{} is pinned by its snapshot id alone, whose expiry will count as drift",
                    state.table->name.text());
  add(std::move(edit), joins_ && is_new);
}

bool PinTags::remove(const TablePtr& table, const std::string& tag) {
  if (!table || !table->metadata.head(tag)) return false;
  add({table, tag, std::nullopt, std::format("the tag {} stays on {}", tag, table->name.text())},
      joins_);
  return true;
}

int PinTags::remove_all(const BranchRecord& record) {
  const auto names = record.anchors | std::views::keys | std::ranges::to<std::vector>();
  int removed = 0;
  const auto& renamed = record.departures.renamed;
  for (auto&& [name, table] : std::views::zip(names, catalog_.load_tables(names))) {
    if (!table && renamed.contains(name)) table = catalog_.load_table(renamed.at(name));
    if (!table) continue;
    if (record.scope.contains(name) && remove_ref(transaction_, table, record.name)) ++removed;
    if (remove(table, record.anchors.at(name).tag)) ++removed;
  }
  return removed;
}

void PinTags::add(Edit edit, bool joins) {
  if (joins) apply(transaction_, edit.table, edit);
  (joins ? joined_ : following_).push_back(std::move(edit));
}

void PinTags::apply(Transaction& transaction, const TablePtr& table, const Edit& edit) {
  if (edit.update) {
    // Another project may be about to take the same name.
    if (!table->metadata.head(edit.tag))
      transaction.change(*table).requirements.emplace_back(AssertRef{edit.tag, std::nullopt});
    transaction.change(*table).updates.emplace_back(*edit.update);
  } else {
    remove_ref(transaction, table, edit.tag);
  }
}

void PinTags::commit_alone(const Warehouse& warehouse, const Edit& edit) {
  try {
    commit_with_retry(warehouse, [&](Transaction& transaction) {
      const TablePtr table = warehouse.catalog.load_table(edit.table->name);
      if (table && table->metadata.uuid == edit.table->metadata.uuid)
        apply(transaction, table, edit);
    });
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted || (edit.update && error.type() == kEncryptedError))
      throw;
    if (!edit.warning.empty())
      warehouse.catalog.report().warn(std::format("{} ({})", edit.warning, error.what()));
  }
}

void commit_with_pins(const Warehouse& warehouse,
                      const std::function<void(Transaction&, PinTags&)>& prepare) {
  std::vector<PinTags::Edit> joined;
  std::vector<PinTags::Edit> following;
  const auto commit = [&](bool joins) {
    commit_with_retry(warehouse, [&](Transaction& transaction) {
      if (joins) joined.clear();
      PinTags pins(warehouse.catalog, transaction, joins);
      prepare(transaction, pins);
      if (joins) joined = std::move(pins.joined_);
      following = std::move(pins.following_);
    });
  };
  try {
    commit(true);
  } catch (const UnknownOutcome&) {
    // One by one, the tables show how far it got. A transaction may yet land, and publish.
    if (joined.empty() || warehouse.catalog.has_transactions()) throw;
    commit(false);
  } catch (const Error& error) {
    if (joined.empty() || error.code() == Exit::Interrupted) throw;
    commit(false);
  }
  for (PinTags::Edit& edit : following) {
    // Where the record landed before a tag was refused, the second time takes its pins for old.
    for (const PinTags::Edit& first : joined) {
      if (first.table->name == edit.table->name && edit.warning.empty())
        edit.warning = first.warning;
    }
    PinTags::commit_alone(warehouse, edit);
  }
}

}  // namespace reble
