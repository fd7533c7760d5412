#include "publish/table_plan.h"

#include <format>
#include <set>

#include "base/error.h"
#include "iceberg/manifest.h"
#include "iceberg/name_rules.h"
#include "iceberg/schema_evolution.h"
#include "publish/descriptions.h"
#include "publish/old_files.h"
#include "publish/refs.h"

namespace reble {
namespace {

bool has_field(const Schema& schema, int id) { return !path_to(schema.fields, id).empty(); }

void check_types_fit(const TableMetadata& table, const Fields& columns) {
  for (const Field& column : columns) {
    if (lowest_format_version({column}) <= table.format_version) continue;
    throw Error(std::format("column {} is {}, which a table of format version {} cannot store",
                            column.name, column.type.text(), table.format_version),
                "cast it to TIMESTAMP, or upgrade the table to version 3");
  }
}

// The default spec, and those of the files that any ref but `rebuilt` has or had.
std::set<int> specs_in_use(Storage& storage, const TableMetadata& table,
                           const std::string& rebuilt) {
  std::set<int> used{table.default_spec_id};
  std::set<int64_t> seen;
  for (const auto& [name, ref] : table.refs) {
    const Snapshot* snapshot = name == rebuilt ? nullptr : table.snapshot(ref.snapshot_id);
    for (; snapshot != nullptr && seen.insert(snapshot->id).second;
         snapshot = table.snapshot(snapshot->parent_id)) {
      for (const ManifestFile& manifest : read_manifest_list(storage, *snapshot)) {
        if (manifest.live_files() != 0) used.insert(manifest.spec_id.value_or(0));
      }
    }
  }
  return used;
}

// Other engines cannot read a table whose files are partitioned by a column that it no longer has.
void check_partition_columns_stay(Storage& storage, const Table& stored, const Schema& schema,
                                  const std::string& branch) {
  const TableMetadata& table = stored.metadata;
  for (const PartitionSpec& spec : table.specs) {
    for (const PartitionField& field : spec.fields) {
      if (has_field(schema, field.source_id) ||
          !has_field(table.current_schema(), field.source_id) ||
          !specs_in_use(storage, table, branch).contains(spec.id))
        continue;
      const std::string column = dotted_name(table.path_in_any_schema(field.source_id));
      if (table.format_version == 1) {
        throw Error(std::format("column {} cannot be dropped or retyped, since a version 1 table "
                                "keeps every column that it was partitioned by",
                                column),
                    "keep the column, with NULL in it if need be");
      }
      throw Error(
          std::format("column {} cannot be dropped or retyped while files are partitioned by it",
                      column),
          std::format("{}{}; then change the column",
                      std::ranges::contains(table.spec(table.default_spec_id).fields,
                                            field.source_id, &PartitionField::source_id)
                          ? "keep the column, and promote '-- partition_by: none' or one by other "
                            "columns; "
                          : "",
                      steps_to_shed_files(stored, "", branch)));
    }
  }
}

void check_sort_columns_stay(const TableMetadata& table, const TablePlan& plan) {
  for (const SortField& field : plan.order.fields) {
    if (has_field(plan.schema, field.source_id)) continue;
    throw Error(std::format("the table is sorted by column {}, which this drops or retypes",
                            dotted_name(table.path_in_any_schema(field.source_id))),
                "add '-- sort_by: none', or sort by other columns");
  }
}

// Catalogs bind a new spec or order to the current schema, which a branch must leave alone.
std::optional<int> branch_only_source(const TableMetadata& table, const TablePlan& plan) {
  std::vector<int> sources;
  for (const PartitionField& field : plan.spec.fields) {
    if (field.transform.op != Transform::Op::Void) sources.push_back(field.source_id);
  }
  for (const SortField& field : plan.order.fields) sources.push_back(field.source_id);
  std::erase_if(sources, [&](int id) { return has_field(table.current_schema(), id); });
  return sources.empty() ? std::nullopt : std::optional(sources.front());
}

TablePlan with_layout(Schema schema, const TableMetadata& table, const TableWish& wish) {
  TablePlan plan{.schema = std::move(schema)};
  if (!table.specs.empty()) plan.spec = table.spec(table.default_spec_id);
  if (!table.sort_orders.empty()) plan.order = table.sort_order(table.default_sort_order_id);
  if (wish.partition_by) plan.spec = spec_for(*wish.partition_by, plan.schema, table);
  if (wish.sort_by) plan.order = sort_order_for(*wish.sort_by, plan.schema);
  return plan;
}

}  // namespace

TablePlan plan_table(Storage& storage, const TablePtr& table, const TableWish& wish,
                     const std::optional<Schema>& reserved) {
  if (!table) return with_layout(assign_field_ids(wish.columns, {}, 0), {}, wish);
  const TableMetadata& metadata = table->metadata;
  check_types_fit(metadata, wish.columns);
  const std::array earlier{&TableState::at_ref(table, wish.base_ref).schema(),
                           &TableState::at_ref(table, wish.branch).schema()};
  TablePlan plan = with_layout(
      reserved.value_or(assign_field_ids(wish.columns, earlier, metadata.last_column_id)), metadata,
      wish);
  check_partition_columns_stay(storage, *table, plan.schema, wish.branch);
  check_sort_columns_stay(metadata, plan);
  check_partition_names(metadata.specs, plan.schema);
  check_partition_names({&plan.spec, 1}, metadata.current_schema());
  const auto source = branch_only_source(metadata, plan);
  plan.replaces_placeholder =
      source && base_token(TableState::at_ref(table, kMain)) == base_token({});
  // Main will show these columns at once, and a draft's docs must wait for their promote.
  if (plan.replaces_placeholder) plan.schema.fields = without_docs(std::move(plan.schema.fields));
  if (source && !plan.replaces_placeholder) {
    throw Error(
        std::format(
            "table {} cannot be partitioned or sorted by column {}, which only this branch has",
            wish.name.text(), dotted_name(path_to(plan.schema.fields, *source))),
        "promote the new column first, then add partition_by or sort_by in a second change");
  }
  return plan;
}

}  // namespace reble
