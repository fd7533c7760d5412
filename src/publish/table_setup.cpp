#include "publish/table_setup.h"

#include <format>

#include "publish/provenance.h"

namespace reble {
namespace {

const Schema* find_same(const TableMetadata& table, const Schema& schema) {
  if (table.current_schema().same_columns(schema)) return &table.current_schema();
  const auto found = std::ranges::find_if(
      table.schemas, [&](const Schema& other) { return other.same_columns(schema); });
  return found == table.schemas.end() ? nullptr : &*found;
}

// For a partition spec or a sort order. The default wins among equals.
template <typename T>
const T* find_same(const std::vector<T>& items, const T& current, const T& wanted) {
  if (current.fields == wanted.fields) return &current;
  const auto found = std::ranges::find(items, wanted.fields, &T::fields);
  return found == items.end() ? nullptr : &*found;
}

const PartitionSpec* find_same(const TableMetadata& table, const PartitionSpec& spec) {
  return find_same(table.specs, table.spec(table.default_spec_id), spec);
}

const SortOrder* find_same(const TableMetadata& table, const SortOrder& order) {
  return find_same(table.sort_orders, table.sort_order(table.default_sort_order_id), order);
}

// PyIceberg and others cannot work with a table that has a branch and no main.
void start_main(Transaction& transaction, const Table& table, int schema_id, Properties summary,
                bool placeholder) {
  if (placeholder) summary[kCreatedTableKey] = "true";
  transaction.move_branch(
      table, kMain,
      transaction.add_snapshot(table, {.schema_id = schema_id, .summary = std::move(summary)}).id);
}

void add_layout(Transaction& transaction, const Table& table, const TablePlan& plan) {
  if (find_same(table.metadata, plan.spec) == nullptr) {
    transaction.change(table).requirements.emplace_back(
        AssertLastPartitionId{table.metadata.last_partition_id});
    transaction.change(table).updates.emplace_back(AddSpec{plan.spec});
  }
  if (find_same(table.metadata, plan.order) == nullptr)
    transaction.change(table).updates.emplace_back(AddSortOrder{plan.order});
}

// Returns whether that is all. Otherwise the schema's id must be known before the rest can follow.
bool prepare_step(Transaction& transaction, const TablePtr& table, const TableWish& wish,
                  const TablePlan& plan, const Properties& placeholder_summary) {
  if (!table) {
    const Table created =
        transaction.create(wish.name, {.schema = plan.schema, .location = wish.location});
    start_main(transaction, created, created.metadata.current_schema_id, placeholder_summary, true);
    add_layout(transaction, created, plan);
    return true;
  }
  const TableMetadata& metadata = table->metadata;
  const Schema* stored = find_same(metadata, plan.schema);
  if (stored == nullptr) {
    transaction.change(*table).requirements.emplace_back(
        AssertLastColumnId{metadata.last_column_id});
    transaction.change(*table).updates.emplace_back(AddSchema{plan.schema});
    if (plan.replaces_placeholder) return false;
  }
  if (plan.replaces_placeholder) {
    transaction.change(*table).updates.emplace_back(SetCurrentSchema{stored->id});
    start_main(transaction, *table, stored->id, placeholder_summary, true);
  } else if (!metadata.head(kMain)) {
    start_main(transaction, *table, metadata.current_schema_id, placeholder_summary, false);
  }
  add_layout(transaction, *table, plan);
  return true;
}

}  // namespace

PreparedTable prepare_table(const Warehouse& warehouse, const TableWish& wish,
                            const Properties& placeholder_summary) {
  TablePlan plan;
  std::optional<Schema> reserved;
  for (bool done = false; !done; reserved = plan.schema) {
    commit_with_retry(warehouse, [&](Transaction& transaction) {
      const TablePtr table = warehouse.catalog.load_table(wish.name);
      plan = plan_table(warehouse.storage, table, wish, reserved);
      done = prepare_step(transaction, table, wish, plan, placeholder_summary);
    });
  }

  // The catalog picks the ids, so they are looked up and not assumed.
  if (const TablePtr table = warehouse.catalog.load_table(wish.name)) {
    const Schema* schema = find_same(table->metadata, plan.schema);
    const PartitionSpec* spec = find_same(table->metadata, plan.spec);
    const SortOrder* order = find_same(table->metadata, plan.order);
    if (schema != nullptr && spec != nullptr && order != nullptr)
      return {table, schema->id, spec->id, order->id};
  }
  throw Error(std::format("table {} was changed by another writer", wish.name.text()), "run again");
}

PreparedTable prepare_docs(const Warehouse& warehouse, PreparedTable prepared, const Schema& schema,
                           std::span<const DataFile> files) {
  const auto load = [&] {
    const Table& known = *prepared.table;
    TablePtr table = warehouse.catalog.load_table(known.name);
    if (table && table->metadata.uuid == known.metadata.uuid) return table;
    throw Error(std::format("table {} was dropped during the run", known.name.text()), "run again");
  };
  if (find_same(prepared.table->metadata, schema) == nullptr) {
    commit_or_remove(warehouse, files, [&](Transaction& transaction) {
      const TablePtr table = load();
      if (find_same(table->metadata, schema) != nullptr) return;
      Change& change = transaction.change(*table);
      change.requirements.emplace_back(AssertLastColumnId{table->metadata.last_column_id});
      change.updates.emplace_back(AddSchema{schema});
    });
    prepared.table = load();
  }
  const Schema* stored = find_same(prepared.table->metadata, schema);
  if (stored == nullptr)
    throw Error(std::format("the catalog did not keep the descriptions of {}'s columns",
                            prepared.table->name.text()),
                "run again; if that fails too, remove them from the model");
  prepared.schema_id = stored->id;
  return prepared;
}

void commit_or_remove(const Warehouse& warehouse, std::span<const DataFile> files,
                      const std::function<void(Transaction&)>& commit) {
  try {
    commit_with_retry(warehouse, commit);
  } catch (const UnknownOutcome&) {
    throw;
  } catch (const Error&) {
    for (const DataFile& file : files) warehouse.storage.remove(file.path);
    throw;
  }
}

}  // namespace reble
