#include "migrations/undo.h"

#include <format>

#include "catalog/metadata_files.h"
#include "engine/imported_files.h"
#include "iceberg/name_mapping.h"
#include "iceberg/scan.h"
#include "migrations/apply.h"
#include "migrations/columns.h"
#include "migrations/guards.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr const char* kWriteADowngrade =
    "write a '-- downgrade' section in its file, and roll back with --allow edited";

TableName name_from(const Json& json) { return {json.at(0), json.at(1)}; }

Field column_from(const Json& dropped) {
  return schema_from_json(dropped.at("column")).fields.at(0);
}

Error refusal(const std::string& message, std::string hint = kWriteADowngrade) {
  return Error(message, std::move(hint)).as("NotImplementedError");
}

// A dropped column's values are in the files that the table had at the time, and in no later one.
bool files_were_replaced(Draft& draft, DraftTable& table, const Json& then) {
  const TableMetadata& metadata = table.metadata();
  if (then.is_null() || metadata.head(kMain) == then.at("id").get<int64_t>()) return false;
  table.rely_on(kMain);
  const Snapshot* head = metadata.snapshot(metadata.head(kMain));
  if (head == nullptr || head->summary.contains(kPreviewRewritesKey)) return true;
  const auto is_old = [&](const ManifestEntry& entry) {
    return entry.file_sequence_number.value_or(entry.sequence_number) <=
           then.at("sequence").get<int64_t>();
  };
  const auto holds_deletes = [](const ManifestEntry& entry) {
    return entry.file.content != Content::Data;
  };
  std::vector<ManifestEntry> now = live_entries(draft.warehouse().storage, metadata, *head);
  const bool has_new_deletes = std::ranges::any_of(
      now, [&](const ManifestEntry& entry) { return holds_deletes(entry) && !is_old(entry); });
  std::erase_if(now, holds_deletes);
  // A merge-on-read update leaves the old file, and puts the row in a new one.
  if (has_new_deletes && !std::ranges::all_of(now, is_old)) return true;
  const Snapshot* earlier = metadata.snapshot(then.at("id").get<int64_t>());
  if (earlier == nullptr) {
    // Without that snapshot, its files are known only by their number and age.
    return then.at("sequence") == 0 ||
           std::ranges::count_if(now, is_old) != then.at("files").get<int64_t>();
  }
  std::set<std::string> paths;
  for (const ManifestEntry& entry : now) paths.insert(entry.file.path);
  return std::ranges::any_of(live_entries(draft.warehouse().storage, metadata, *earlier),
                             [&](const ManifestEntry& entry) {
                               return !holds_deletes(entry) && !paths.contains(entry.file.path);
                             });
}

void report_lost_values(Draft& draft, const std::string& table, const std::string& column,
                        bool accepted) {
  const std::string problem = std::format(
      "files of {} were rewritten or removed since column {} was dropped, so its values cannot all "
      "come back",
      table, column);
  if (!accepted)
    throw refusal(problem, "--allow lost-values brings it back with NULL in those rows");
  draft.report().warn(problem);
}

class TableUndo {
 public:
  TableUndo(Draft& draft, DraftTable& table, const Json& record)
      : draft_(draft), table_(table), record_(record), properties_(member(record, "properties")) {}

  void apply(bool accept_lost_values) {
    if (record_.contains("irreversible")) {
      throw refusal(std::format("'{}' cannot be undone in Iceberg",
                                record_.at("irreversible").get<std::string>()));
    }
    if (record_.contains("wrote")) check_head();
    if (record_.at("from").is_null()) {
      drop(accept_lost_values);
      return;
    }
    if (record_.contains("wrote")) restore_rows();
    if (record_.contains("dropped") &&
        files_were_replaced(draft_, table_, member(record_, "head"))) {
      report_lost_values(draft_, table_.name().text(),
                         column_from(record_.at("dropped").at(0)).name, accept_lost_values);
    }
    const Schema earlier = table_.schema();
    restore_columns();
    restore_layout();
    restore_name_mapping();
    // The recorded properties are set last, lest they follow a renamed column a second time.
    unset_recorded_properties();
    check_table(draft_, table_, earlier);
    set_recorded_properties();
  }

 private:
  void check_head() {
    table_.rely_on(kMain);
    // Compaction changes no row.
    const int64_t wrote = record_.at("wrote");
    if (table_.metadata().head(kMain) != wrote &&
        rows_version(TableState::at_ref(table_.settled(), kMain)) != wrote)
      throw refusal(
          "its rows have changed since the revision changed them, and going back would lose that");
  }

  void drop(bool accept_lost_values) {
    if (!record_.contains("wrote") && has_rows(draft_, table_)) {
      if (!accept_lost_values)
        throw refusal("it has got rows since the revision created it, and they would go with it",
                      "--allow lost-values drops it all the same");
      draft_.report().warn(
          std::format("table {} has rows; its files are kept, and {} can be registered again",
                      table_.name().text(), table_.before()->metadata_location));
    }
    draft_.drop(table_);
  }

  // The ref moves back, since a commit that listed the old files again would let expiry delete
  // them.
  void restore_rows() {
    table_.row_changes.emplace_back("put the rows back as they were");
    if (!record_.contains("head")) {
      append_snapshot(draft_, table_, {.parent_files = ParentFiles::Drop});
      return;
    }
    Ref main = table_.metadata().refs.at(kMain);
    main.snapshot_id = record_.at("head").at("id");
    if (table_.metadata().snapshot(main.snapshot_id) == nullptr)
      throw refusal("the snapshot from before the revision has expired");
    table_.update({SetRef{kMain, main}});
  }

  void remove_added(Schema& schema) {
    for (const Json& added : member(record_, "added")) {
      Fields& siblings = children_of(schema, added.at("parent"));
      if (std::erase_if(siblings, [&](const Field& field) { return field.id == added.at("id"); }) >
          0)
        continue;
      // A later revision's downgrade may have made it anew.
      std::erase_if(siblings, [&](const Field& field) {
        return field.name == added.at("name").get<std::string>() && field.id > added.at("id");
      });
    }
  }

  static void restore_order(Fields& siblings, const std::vector<int>& ids) {
    std::ranges::stable_sort(siblings, {}, [&](const Field& field) {
      return std::ranges::find(ids, field.id) - ids.begin();
    });
  }

  void restore_columns() {
    Schema schema = table_.schema();
    remove_added(schema);
    std::vector<int> were_required;
    for (const Json& changed : member(record_, "changed")) {
      Field& field = field_with_id(schema, changed.at("id"));
      const Json& old = changed.at("old");
      field.name = old.value("name", field.name);
      field.doc = old.value("doc", field.doc);
      if (old.contains("required")) field.required = false;
      if (old.value("required", false)) were_required.push_back(field.id);
    }
    for (const Json& level : member(record_, "reordered"))
      restore_order(children_of(schema, level.at("parent")),
                    level.at("ids").get<std::vector<int>>());
    std::vector<int> returned;
    for (const Json& dropped : member(record_, "dropped")) {
      Field field = column_from(dropped);
      Fields& siblings = children_of(schema, dropped.at("parent"));
      if (find_id(siblings, field.id) != nullptr) continue;
      if (std::exchange(field.required, false)) returned.push_back(field.id);
      const auto previous = std::ranges::find(siblings, dropped.at("after").get<int>(), &Field::id);
      siblings.insert(previous == siblings.end() ? siblings.begin() : previous + 1,
                      std::move(field));
    }
    restore_required(schema, were_required, returned);
    if (record_.contains("identifier")) record_.at("identifier").get_to(schema.identifier_ids);
    table_.set_schema(std::move(schema));
  }

  void restore_required(Schema& schema, const std::vector<int>& were_required,
                        const std::vector<int>& returned) {
    if (were_required.empty() && returned.empty()) return;
    // A copy is read, so that this halfway schema never reaches the table.
    table_.rely_on(kMain);
    DraftTable trial(table_.name(), table_.settled());
    trial.set_schema(schema);
    const auto require = [&](int id) {
      return field_with_id(schema, id).required = !has_nulls(draft_, trial, id);
    };
    const auto name = [&](int id) { return dotted_name(path_to(schema.fields, id)); };
    for (const int id : were_required) {
      if (!require(id))
        throw refusal(
            std::format("column {} cannot be NOT NULL again, since it holds NULLs", name(id)),
            "fill them first");
    }
    for (const int id : returned) {
      if (require(id)) continue;
      draft_.report().warn(std::format(
          "table {}: column {} comes back nullable, since newer rows have no value for it",
          table_.name().text(), name(id)));
    }
  }

  void restore_layout() {
    if (record_.contains("spec"))
      table_.update({AddSpec{spec_from_json(0, record_.at("spec").at("fields"))},
                     SetDefaultSpec{kLastAdded}});
    if (record_.contains("order"))
      table_.update({AddSortOrder{sort_order_from_json(record_.at("order"))},
                     SetDefaultSortOrder{kLastAdded}});
  }

  // Files that were imported since the revision go on needing the names that it gave.
  void restore_name_mapping() {
    const Json present = name_mapping(table_.metadata().properties);
    const bool followed_columns =
        record_.contains("added") || record_.contains("changed") || record_.contains("dropped");
    if (!followed_columns || present.is_null() || !member(properties_, kNameMappingKey).is_string())
      return;
    const Fields& fields = table_.schema().fields;
    Json mapping = mapping_after(parse_json(properties_.at(kNameMappingKey).get<std::string>()),
                                 fields, fields);
    properties_.erase(kNameMappingKey);
    if (!misread_column(draft_.engine(), draft_.warehouse().storage, table_.metadata(), mapping)
             .empty())
      mapping = merged_mapping(mapping, present);
    set_name_mapping(draft_, table_, mapping);
  }

  void unset_recorded_properties() {
    RemoveProperties unset;
    for (const auto& [key, value] : properties_.items()) {
      if (table_.metadata().properties.contains(key)) unset.keys.push_back(key);
    }
    if (!unset.keys.empty()) table_.update({unset});
  }

  void set_recorded_properties() {
    SetProperties set;
    for (const auto& [key, value] : properties_.items()) {
      if (!value.is_null()) set.values[key] = value.get<std::string>();
    }
    if (!set.values.empty()) table_.update({set});
  }

  Draft& draft_;
  DraftTable& table_;
  const Json& record_;
  Json properties_;  // The recorded ones that are yet to be restored.
};

// Null when the table is gone and was to be dropped anyway.
DraftTable* table_of(Draft& draft, const Json& record) {
  const bool was_created = record.at("from").is_null();
  DraftTable* table = draft.find(name_from(record.at("to")));
  if (table == nullptr && !was_created) throw refusal("it no longer exists");
  if (table == nullptr || table->metadata().uuid == record.at("uuid").get<std::string>() ||
      record.at("uuid").get<std::string>().empty())
    return table;
  if (was_created && !has_rows(draft, *table)) return table;
  throw refusal("it was replaced by another table since the revision");
}

TablePtr read_dropped(const Warehouse& warehouse, const TableName& name, const std::string& file) {
  try {
    return read_table(warehouse.storage, name, file);
  } catch (const Error&) {
    if (!warehouse.catalog.vend_for_dropped(name, file)) throw;
    return read_table(warehouse.storage, name, file);
  }
}

}  // namespace

void apply_undo(Draft& draft, const Json& records, bool accept_lost_values) {
  std::vector<std::pair<DraftTable*, TableName>> renamed;
  for (const Json& record : records) {
    if (record.at("to").is_null()) continue;
    try {
      DraftTable* table = table_of(draft, record);
      if (table == nullptr) continue;
      TableUndo(draft, *table, record).apply(accept_lost_values);
      if (!table->dropped() && record.at("from") != record.at("to"))
        renamed.emplace_back(table, name_from(record.at("from")));
    } catch (const Error& error) {
      throw error.at("table " + name_from(record.at("to")).text());
    }
  }
  // All the names are freed first, since tables may have swapped them.
  for (const auto& [table, name] : renamed)
    draft.rename(*table, {name.space, table->metadata().uuid + name.name});
  for (const auto& [table, name] : renamed) draft.rename(*table, name);
  for (const Json& record : records) {
    if (record.at("to").is_null())
      draft.bring_back(
          read_dropped(draft.warehouse(), name_from(record.at("from")), record.at("location")));
  }
}

std::vector<DroppedColumn> dropped_columns(Draft& draft, const Json& records) {
  std::vector<DroppedColumn> columns;
  for (const Json& record : records) {
    DraftTable* table =
        record.contains("dropped") ? draft.find(name_from(record.at("to"))) : nullptr;
    if (table == nullptr) continue;
    const bool lost = files_were_replaced(draft, *table, member(record, "head"));
    for (const Json& dropped : record.at("dropped"))
      columns.push_back({record.at("uuid"), dropped.at("parent"), column_from(dropped), lost});
  }
  return columns;
}

void check_revived_columns(Draft& draft, bool accept_lost_values) {
  for (const DroppedColumn& column : draft.revivable) {
    if (column.values_lost && !column.back_in.empty())
      report_lost_values(draft, column.back_in, column.field.name, accept_lost_values);
  }
}

}  // namespace reble
