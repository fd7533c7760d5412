#include "migrations/undo.h"

#include <format>

#include "base/ids.h"
#include "catalog/metadata_files.h"
#include "iceberg/scan.h"
#include "migrations/apply.h"
#include "migrations/columns.h"
#include "migrations/guards.h"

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
  const auto data_files = [&](SnapshotId id) {
    std::vector<ManifestEntry> entries;
    if (const Snapshot* snapshot = metadata.snapshot(id))
      entries = live_entries(draft.warehouse().storage, metadata, *snapshot);
    std::erase_if(entries,
                  [](const ManifestEntry& entry) { return entry.file.content != Content::Data; });
    return entries;
  };
  const std::vector<ManifestEntry> now = data_files(metadata.head(kMain));
  if (metadata.snapshot(then.at("id").get<int64_t>()) == nullptr) {
    // Without that snapshot, its files are known only by their number and age.
    const auto is_old = [&](const ManifestEntry& entry) {
      return entry.file_sequence_number.value_or(entry.sequence_number) <=
             then.at("sequence").get<int64_t>();
    };
    return then.at("sequence") == 0 ||
           std::ranges::count_if(now, is_old) != then.at("files").get<int64_t>();
  }
  std::set<std::string> paths;
  for (const ManifestEntry& entry : now) paths.insert(entry.file.path);
  return std::ranges::any_of(
      data_files(then.at("id").get<int64_t>()),
      [&](const ManifestEntry& entry) { return !paths.contains(entry.file.path); });
}

class TableUndo {
 public:
  TableUndo(Draft& draft, DraftTable& table, const Json& record)
      : draft_(draft), table_(table), record_(record) {}

  void apply(bool accept_lost_values) {
    if (record_.contains("irreversible")) {
      throw refusal(std::format("'{}' cannot be undone in Iceberg",
                                record_.at("irreversible").get<std::string>()));
    }
    if (record_.contains("wrote")) check_head();
    if (record_.at("from").is_null()) {
      drop();
      return;
    }
    if (record_.contains("wrote")) restore_rows();
    if (record_.contains("dropped") &&
        files_were_replaced(draft_, table_, member(record_, "head"))) {
      const std::string problem = std::format(
          "files were rewritten or removed since column {} was dropped, so its values cannot all "
          "come back",
          column_from(record_.at("dropped").at(0)).name);
      if (!accept_lost_values)
        throw refusal(problem, "--allow lost-values brings it back with NULL in those rows");
      draft_.report().warn(std::format("table {}: {}", table_.name().text(), problem));
    }
    const Schema earlier = table_.schema();
    restore_columns();
    restore_settings();
    check_table(draft_, table_, earlier);
  }

 private:
  void check_head() {
    table_.rely_on(kMain);
    if (table_.metadata().head(kMain) != record_.at("wrote").get<int64_t>())
      throw refusal(
          "its rows have changed since the revision changed them, and going back would lose that");
  }

  void drop() {
    if (!record_.contains("wrote") && has_rows(draft_, table_)) {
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
      append_snapshot(draft_, table_, {.mode = WriteMode::Replace});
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

  void restore_settings() {
    if (record_.contains("spec"))
      table_.update({AddSpec{spec_from_json(0, record_.at("spec").at("fields"))},
                     SetDefaultSpec{kLastAdded}});
    if (record_.contains("order"))
      table_.update({AddSortOrder{sort_order_from_json(record_.at("order"))},
                     SetDefaultSortOrder{kLastAdded}});
    for (const auto& [key, value] : member(record_, "properties").items()) {
      if (!value.is_null()) {
        table_.update({SetProperties{{{key, value.get<std::string>()}}}});
      } else if (table_.metadata().properties.contains(key)) {
        table_.update({RemoveProperties{{key}}});
      }
    }
  }

  Draft& draft_;
  DraftTable& table_;
  const Json& record_;
};

// Null when the table is gone and was to be dropped anyway.
DraftTable* table_of(Draft& draft, const Json& record) {
  const bool was_created = record.at("from").is_null();
  DraftTable* table = draft.find(name_from(record.at("to")));
  if (table == nullptr && !was_created) throw refusal("it no longer exists");
  if (table == nullptr || table->metadata().uuid == record.at("uuid").get<std::string>() ||
      record.at("uuid") == "")
    return table;
  if (was_created && !has_rows(draft, *table)) return table;
  throw refusal("it was replaced by another table since the revision");
}

void restore_names(Draft& draft, std::vector<std::pair<DraftTable*, TableName>> renamed) {
  while (!renamed.empty()) {
    const auto is_waited_for = [&](const TableName& name) {
      return std::ranges::contains(renamed, name,
                                   [](const auto& entry) { return entry.first->name(); });
    };
    const auto next = std::ranges::find_if_not(renamed, is_waited_for,
                                               [](const auto& entry) { return entry.second; });
    if (next == renamed.end()) {
      // A swap. The name is fixed, so that a run which finishes this one finds the table.
      DraftTable& table = *renamed.front().first;
      draft.rename(table,
                   {table.name().space, "swap_" + sha256_hex(table.metadata().uuid).substr(0, 12)});
      continue;
    }
    draft.rename(*next->first, next->second);
    renamed.erase(next);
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
  restore_names(draft, renamed);
  for (const Json& record : records) {
    if (record.at("to").is_null())
      draft.bring_back(read_table(draft.warehouse().storage, name_from(record.at("from")),
                                  record.at("location")));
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

}  // namespace reble
