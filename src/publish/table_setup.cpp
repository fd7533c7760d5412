#include "publish/table_setup.h"

#include <format>

#include "iceberg/schema_evolution.h"
#include "publish/provenance.h"

namespace reble {
namespace {

void check_types_fit(const TableMetadata& table, const Fields& columns) {
  for (const Field& column : columns) {
    if (lowest_format_version({column}) <= table.format_version) continue;
    throw Error(std::format("column {} is {}, which a table of format version {} cannot store",
                            column.name, column.type.text(), table.format_version),
                "cast it to TIMESTAMP, or upgrade the table to version 3");
  }
}

Schema evolved_schema(const TablePtr& table, const TableWish& wish) {
  const std::array earlier{&TableState::at_ref(table, wish.base_ref).schema(),
                           &TableState::at_ref(table, wish.branch).schema()};
  return assign_field_ids(wish.columns, earlier, table->metadata.last_column_id);
}

const Schema* find_same(const TableMetadata& table, const Schema& schema) {
  if (table.current_schema().same_columns(schema)) return &table.current_schema();
  const auto found = std::ranges::find_if(
      table.schemas, [&](const Schema& other) { return other.same_columns(schema); });
  return found == table.schemas.end() ? nullptr : &*found;
}

// PyIceberg and others cannot work with a table that has a branch and no main.
void seed_main(Transaction& transaction, const Table& table, const TableWish& wish) {
  Properties summary = wish.seed_summary;
  if (table.metadata_location.empty()) summary[kCreatedTableKey] = "true";
  const Snapshot seed = transaction.add_snapshot(
      table, {.schema_id = table.metadata.current_schema_id, .summary = summary});
  transaction.move_branch(table, kMain, seed.id);
}

}  // namespace

PreparedTable prepare_table(const Warehouse& warehouse, const TableWish& wish) {
  Schema schema;
  commit_with_retry(warehouse, [&](Transaction& transaction) {
    const TablePtr table = warehouse.catalog.load_table(wish.name);
    if (!table) {
      schema = assign_field_ids(wish.columns, {}, 0);
      seed_main(transaction, transaction.create(wish.name, {.schema = schema}), wish);
      return;
    }
    const TableMetadata& metadata = table->metadata;
    check_types_fit(metadata, wish.columns);
    schema = evolved_schema(table, wish);
    if (find_same(metadata, schema) == nullptr) {
      transaction.change(*table).requirements.emplace_back(
          AssertLastColumnId{metadata.last_column_id});
      transaction.change(*table).updates.emplace_back(AddSchema{schema});
    }
    if (!metadata.head(kMain)) seed_main(transaction, *table, wish);
  });

  // The catalog picks the schema's id, so it is looked up and not assumed.
  const TablePtr table = warehouse.catalog.load_table(wish.name);
  const Schema* stored = table ? find_same(table->metadata, schema) : nullptr;
  if (stored == nullptr)
    throw Error(std::format("table {} was changed by another writer", wish.name.text()),
                "run again");
  return {table, stored->id, table->metadata.default_spec_id,
          table->metadata.default_sort_order_id};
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
