#include "migrations/guards.h"

#include <format>

#include "engine/duckdb/conform.h"
#include "engine/duckdb/sql_text.h"
#include "engine/duckdb_session.h"
#include "iceberg/name_mapping.h"
#include "iceberg/name_rules.h"
#include "migrations/column_properties.h"
#include "migrations/columns.h"
#include "migrations/ddl/render.h"
#include "publish/old_files.h"

namespace reble {
namespace {

void check_names(const Fields& fields, const std::string& prefix) {
  if (fields.empty()) {
    throw Error(prefix.empty() ? "a table needs a column"
                               : std::format("the struct {} needs a field", trim(prefix, ".")),
                "add the new one first, or drop the whole");
  }
  std::set<std::string_view> names;
  for (const Field& field : fields) {
    if (!names.insert(field.name).second)
      throw Error(std::format("two columns would be called {}{}", prefix, field.name),
                  "rename one of them first");
    if (field.type.nested()) check_names(field.type.fields, prefix + field.name + ".");
  }
}

void warn_of_reserved_names(Draft& draft, const DraftTable& table, const Schema& earlier) {
  for (const char* name : {"_file", "_pos", "_spec_id", "_partition", "_deleted"}) {
    if (find_named(table.schema().fields, name) == nullptr ||
        find_named(earlier.fields, name) != nullptr)
      continue;
    draft.report().warn(std::format(
        "table {}: Spark keeps the name {} for a metadata column, and cannot read yours",
        table.name().text(), name));
  }
}

void check_format_version(const DraftTable& table) {
  if (lowest_format_version(table.schema().fields) <= table.metadata().format_version) return;
  const Field& column = *std::ranges::max_element(
      table.schema().fields, {}, [](const Field& field) { return lowest_format_version({field}); });
  throw Error(Exit::Failure,
              std::format("column {} is {}, which format version {} cannot store", column.name,
                          column.type.text(), table.metadata().format_version),
              table.before() ? "first SET TBLPROPERTIES ('format-version' = '3')"
                             : "create the table with TBLPROPERTIES ('format-version' = '3')");
}

void check_identifier(const Schema& schema, const Schema& earlier) {
  for (const int id : schema.identifier_ids) {
    const auto path = path_to(schema.fields, id);
    if (path.empty()) {
      throw Error(
          std::format("column {} is an identifier field", dotted_name(path_to(earlier.fields, id))),
          "first DROP IDENTIFIER FIELDS " + ddl::render_name(path_to(earlier.fields, id)));
    }
    const bool fits = !path.back()->type.nested() && !path.back()->type.floating() &&
                      std::ranges::none_of(path, [](const Field* field) {
                        return field->type.kind == Kind::List || field->type.kind == Kind::Map;
                      });
    if (!fits)
      throw Error(std::format("column {} cannot be an identifier field", dotted_name(path)),
                  "choose a plain column that is not a float, outside any list or map");
    const auto nullable = std::ranges::find(path, false, &Field::required);
    if (nullable == path.end()) continue;
    throw Error(std::format("the identifier field {} must be NOT NULL", dotted_name(path)),
                std::format("first ALTER COLUMN {} SET NOT NULL, or leave it out of the IDENTIFIER "
                            "FIELDS",
                            ddl::render_name(std::vector(path.begin(), nullable + 1))));
  }
}

// Time travel and other refs read old snapshots too, so every retained one counts.
std::set<int> specs_with_files(Storage& storage, const TableMetadata& table) {
  std::set<int> used;
  for (const Snapshot& snapshot : table.snapshots) {
    if (snapshot.summary.contains(kPreviewSpecKey))
      used.insert(static_cast<int>(number_property(snapshot.summary, kPreviewSpecKey, 0)));
    for (const ManifestFile& manifest : read_manifest_list(storage, snapshot))
      used.insert(manifest.spec_id.value_or(0));
  }
  return used;
}

// For a hint, whose commands run before the revision can rename the table.
Table as_named_before(const DraftTable& table) {
  return {.name = table.before() ? table.before()->name : table.name(),
          .metadata = table.metadata()};
}

// As upkeep finds it, without the revisions that are only drafted. Null for a table of theirs.
TablePtr stored_table(Draft& draft, const DraftTable& table) {
  if (!table.before()) return nullptr;
  const TablePtr stored = draft.warehouse().catalog.load_table(table.before()->name);
  return stored && stored->metadata.uuid == table.metadata().uuid ? stored : nullptr;
}

// Compaction writes by the partitioning that is committed, so that change must be applied before.
std::string steps_to_unpartition(Draft& draft, DraftTable& table, int column_id) {
  const TablePtr stored = stored_table(draft, table);
  const bool is_applied =
      stored &&
      !std::ranges::contains(stored->metadata.spec(stored->metadata.default_spec_id).fields,
                             column_id, &PartitionField::source_id);
  return std::format("{}{}; then try again",
                     is_applied ? ""
                                : "migrate the change of partitioning as a revision of its own, "
                                  "with --target if others follow it; ",
                     steps_to_shed_files(as_named_before(table)));
}

void check_layout_sources(Draft& draft, DraftTable& table, const Schema& earlier) {
  const auto dropped = [&](int id) {
    return path_to(table.schema().fields, id).empty() ? dotted_name(path_to(earlier.fields, id))
                                                      : "";
  };
  for (const SortField& field : table.order().fields) {
    if (const std::string column = dropped(field.source_id); !column.empty())
      throw Error(std::format("the table is sorted by column {}", column),
                  "first WRITE ORDERED BY other columns, or WRITE UNORDERED");
  }
  RemoveSpecs unused;
  std::optional<std::set<int>> used;
  for (const PartitionSpec& spec : table.metadata().specs) {
    for (const PartitionField& field : spec.fields) {
      const std::string column = dropped(field.source_id);
      if (column.empty()) continue;
      if (spec.id == table.spec().id &&
          (field.transform.op == Transform::Op::Void || table.metadata().format_version == 1)) {
        throw Error(
            std::format(
                "column {} is or was a partition column, and format version 1 keeps those for good",
                column),
            "keep the column, with NULL in it if need be");
      }
      if (spec.id == table.spec().id)
        throw Error(std::format("the table is partitioned by column {}", column),
                    std::format("first DROP PARTITION FIELD {}{}", ddl::render_name(field.name),
                                table.metadata().snapshots.empty()
                                    ? ""
                                    : "; " + steps_to_unpartition(draft, table, field.source_id)));
      if (!used) used = specs_with_files(draft.warehouse().storage, table.metadata());
      if (used->contains(spec.id)) {
        throw Error(
            std::format("column {} cannot be dropped while retained files are partitioned by it, "
                        "since other engines could no longer read the table",
                        column),
            steps_to_unpartition(draft, table, field.source_id));
      }
      if (!std::ranges::contains(unused.ids, spec.id)) unused.ids.push_back(spec.id);
    }
  }
  if (unused.ids.empty()) return;
  table.rely_on(kMain);
  for (const auto& [ref, head] : table.metadata().refs) table.rely_on(ref);
  table.update({unused});
}

}  // namespace

void check_table(Draft& draft, DraftTable& table, const Schema& earlier) {
  check_names(table.schema().fields, "");
  check_dotted_names(table.schema().fields);
  warn_of_reserved_names(draft, table, earlier);
  check_format_version(table);
  check_identifier(table.schema(), earlier);
  check_layout_sources(draft, table, earlier);
  check_partition_names(table.metadata().specs, table.schema());
  if (const auto updates =
          column_property_updates(table.metadata().properties, earlier, table.schema());
      !updates.empty())
    table.update(updates);
  if (earlier.fields != table.schema().fields) {
    set_name_mapping(draft, table,
                     mapping_after(name_mapping(table.metadata().properties), earlier.fields,
                                   table.schema().fields));
  }
}

void set_name_mapping(Draft& draft, DraftTable& table, const Json& mapping) {
  const Json present = name_mapping(table.metadata().properties);
  if (mapping == present) return;
  if (!keeps_meanings(present, mapping)) {
    table.rely_on(kMain);
    check_mapping_fits_files(draft.engine(), draft.warehouse().storage, as_named_before(table),
                             mapping);
  }
  table.update({SetProperties{{{kNameMappingKey, dump_json(mapping)}}}});
}

bool has_rows(Draft& draft, DraftTable& table) {
  table.rely_on(kMain);
  const Snapshot* head = table.metadata().snapshot(table.metadata().head(kMain));
  if (head == nullptr || head->summary.contains(kPreviewSpecKey)) return false;
  return std::ranges::any_of(read_manifest_list(draft.warehouse().storage, *head),
                             [](const ManifestFile& manifest) {
                               return !manifest.holds_deletes && manifest.live_files() != 0;
                             });
}

bool has_nulls(Draft& draft, DraftTable& table, int field_id) {
  if (!has_rows(draft, table)) return false;
  const TableState state = TableState::at_ref(table.settled(), kMain);
  const auto path = path_to(state.schema().fields, field_id);
  const Scan scan =
      plan_scan(draft.warehouse().storage, state,
                path.size() == 1 ? Filter{Filter::Op::IsNull, path[0]->name} : Filter());
  if (scan.tasks.empty()) return false;

  Schema wanted{.fields = {*path[0]}};
  for (const auto& [id, column] : index_columns(wanted))
    field_with_id(wanted, id).required = id == field_id;
  DuckDbSession session(draft.engine(), draft.warehouse().storage);
  session.bind({"checked"}, scan);
  return !session
              .rows(std::format("SELECT 1 FROM checked WHERE {} LIMIT 1",
                                duck::lacks_required(sql::name(path[0]->name), wanted.fields[0])))
              .empty();
}

}  // namespace reble
