#include "migrations/draft_commit.h"

#include <format>
#include <ranges>

#include "catalog/metadata_files.h"

namespace reble {
namespace {

std::vector<DraftTable*> changed_tables(Draft& draft) {
  std::vector<DraftTable*> changed;
  for (DraftTable& table : draft.tables()) {
    if (!table.dropped() && !table.change().updates.empty()) changed.push_back(&table);
  }
  // Those whose rows change are the likeliest to meet another writer, so they go while nothing else
  // has.
  std::ranges::stable_partition(
      changed, [](const DraftTable* table) { return !table->row_changes.empty(); });
  return changed;
}

// Adds nothing if the table has this attempt's change already.
void add_change(Transaction& transaction, Catalog& catalog, DraftTable& table,
                const Marker& marker) {
  const TableName& name = table.before() ? table.before()->name : table.name();
  const TablePtr now = catalog.load_table(name);
  if (marker.is_on(now)) return;
  Change change = table.change();
  if (const auto conflict = find_conflict(now ? &now->metadata : nullptr, change))
    throw Outdated(std::format("another writer changed table {}: {}", name.text(), *conflict));
  if (!marker.key.empty()) change.updates.emplace_back(SetProperties{{{marker.key, marker.value}}});
  if (!now) catalog.ensure_namespace(name.space);
  transaction.add(name, change);
}

void carry_out(Catalog& catalog, const TableMove& move) {
  const auto holds_it = [&](const TableName& name) {
    const TablePtr table = catalog.load_table(name);
    return table && table->metadata.uuid == move.table->metadata.uuid;
  };
  if (move.from ? !holds_it(*move.from) : holds_it(move.table->name)) return;
  if (!move.to) {
    // At the very commit that was drafted, since that is the one which a rollback brings back.
    Table dropped = *move.table;
    dropped.name = move.from.value_or(dropped.name);
    if (!catalog.drop_table(dropped))
      throw Outdated(std::format("another writer changed table {}", dropped.name.text()));
    return;
  }
  if (catalog.load_table(*move.to))
    throw Error(std::format("another writer has made a table {}", move.to->text()),
                "drop or rename it, then run again");
  catalog.ensure_namespace(move.to->space);
  if (move.from) {
    catalog.rename_table(*move.from, *move.to);
  } else {
    catalog.register_table(*move.to, move.table->metadata_location);
  }
}

}  // namespace

Marker marker_of(const OpenAttempt& attempt, const std::string& space) {
  return {"reble.migration." + space,
          std::format("{} {} {}", attempt.version, attempt.upgrade ? kApplied : kRolledBack,
                      attempt.id)};
}

AttemptProgress progress_of(const Warehouse& warehouse, const OpenAttempt& attempt,
                            const Marker& marker) {
  AttemptProgress progress;
  for (const auto& [name, uuid, location, moves] : attempt.tables) {
    const TablePtr now = warehouse.catalog.load_table(name);
    const bool is_same = now && now->metadata.uuid == uuid;
    const bool has_arrived = now && !is_same && (moves || marker.is_on(now));
    const auto was_there = [&](const OpenAttempt::Table& table) {
      return table.uuid == now->metadata.uuid;
    };
    if (has_arrived && marker.is_on(now) && std::ranges::none_of(attempt.tables, was_there))
      progress.created.insert(name);
    progress.any |= has_arrived;
    if (location.empty()) {
      progress.overlay[name] = has_arrived ? nullptr : now;
    } else if (is_same ? marker.is_on(now) : moves || marker.is_on(now)) {
      progress.any = true;
      progress.done.insert(name);
      progress.overlay[name] = read_table(warehouse.storage, name, location);
    } else {
      progress.overlay[name] = now;
    }
  }
  return progress;
}

std::vector<OpenAttempt::Table> tables_before(Draft& draft) {
  std::map<TableName, OpenAttempt::Table> tables;
  const auto returns = [&](const TablePtr& table) {
    return std::ranges::any_of(
        draft.moves(), [&](const TableMove& move) { return move.table == table && !move.from; });
  };
  for (DraftTable& table : draft.tables()) {
    const TablePtr& before = table.before();
    if (before && !returns(before))
      tables[before->name] = {before->name, before->metadata.uuid, before->metadata_location};
    tables.try_emplace(table.name(), table.name());
  }
  for (const TableMove& move : draft.moves()) {
    for (const auto& name : {move.from, move.to}) {
      if (name) tables.try_emplace(*name, *name).first->second.moves = true;
    }
  }
  return tables | std::views::values | std::ranges::to<std::vector>();
}

void add_changes(Transaction& transaction, Draft& draft, const Marker& marker) {
  for (DraftTable* table : changed_tables(draft))
    add_change(transaction, draft.warehouse().catalog, *table, marker);
}

void commit_in_steps(Draft& draft, const Marker& marker, const std::function<void()>& before_each) {
  Catalog& catalog = draft.warehouse().catalog;
  const auto commit = [&](DraftTable* table) {
    keeping_files({table}, [&] {
      commit_with_retry(draft.warehouse(), [&](Transaction& transaction) {
        before_each();
        add_change(transaction, catalog, *table, marker);
      });
    });
  };
  const std::vector<DraftTable*> changed = changed_tables(draft);
  for (DraftTable* table : changed) {
    if (table->before() && !table->is_committed) commit(table);
  }
  for (const TableMove& move : draft.moves()) {
    before_each();
    carry_out(catalog, move);
  }
  for (DraftTable* table : changed) {
    if (!table->before() && !table->is_committed) commit(table);
  }
}

void keeping_files(const std::vector<DraftTable*>& tables, const std::function<void()>& commit) {
  const auto keep = [&] {
    for (DraftTable* table : tables) table->written.clear();
  };
  try {
    commit();
  } catch (const UnknownOutcome&) {
    keep();
    throw;
  }
  keep();
}

}  // namespace reble
