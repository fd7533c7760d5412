#include <ranges>

#include "migrations/changes.h"
#include "migrations/columns.h"
#include "migrations/undo.h"

namespace reble {
namespace {

Json name_json(const TableName& name) { return Json::array({name.space, name.name}); }

Json changed_attributes(const Field& before, const Field& after) {
  Json old = Json::object();
  if (before.name != after.name) old["name"] = before.name;
  if (before.doc != after.doc) old["doc"] = before.doc;
  if (before.required != after.required) old["required"] = before.required;
  return old;
}

void record_level(const Fields& before, const Fields& after, int parent_id, Json& record) {
  std::vector<int> kept;
  int previous = 0;
  for (const Field& field : before) {
    if (const Field* now = find_id(after, field.id)) {
      kept.push_back(field.id);
      if (Json old = changed_attributes(field, *now); !old.empty())
        record["changed"].push_back({{"id", field.id}, {"old", old}});
      record_level(field.type.fields, now->type.fields, field.id, record);
    } else {
      record["dropped"].push_back({{"parent", parent_id},
                                   {"after", previous},
                                   {"column", to_json(Schema{.fields = {field}})}});
    }
    previous = field.id;
  }
  std::vector<int> kept_now;
  for (const Field& field : after) {
    if (find_id(before, field.id) != nullptr) {
      kept_now.push_back(field.id);
    } else {
      record["added"].push_back({{"id", field.id}, {"name", field.name}, {"parent", parent_id}});
    }
  }
  if (kept != kept_now) record["reordered"].push_back({{"parent", parent_id}, {"ids", kept}});
}

void record_settings(const TableMetadata& before, const DraftTable& table, Json& record) {
  const Properties& properties = table.metadata().properties;
  if (before.current_schema().identifier_ids != table.schema().identifier_ids)
    record["identifier"] = before.current_schema().identifier_ids;
  if (const PartitionSpec& spec = before.spec(before.default_spec_id);
      spec.fields != table.spec().fields)
    record["spec"] = to_json(spec);
  if (const SortOrder& order = before.sort_order(before.default_sort_order_id);
      order.fields != table.order().fields)
    record["order"] = to_json(order);
  for (const auto& [key, value] : before.properties) {
    if (!properties.contains(key) || properties.at(key) != value) record["properties"][key] = value;
  }
  for (const std::string& key : properties | std::views::keys) {
    if (!before.properties.contains(key)) record["properties"][key] = nullptr;
  }
}

}  // namespace

Json undo_record(DraftTable& table) {
  const std::vector<ChangeNote> notes = describe_changes(table);
  if (notes.empty()) return nullptr;
  const TablePtr& before = table.before();
  Json record = {{"from", before ? name_json(before->name) : Json()},
                 {"to", table.dropped() ? Json() : name_json(table.name())},
                 {"uuid", table.metadata().uuid}};
  if (table.dropped()) {
    record["location"] = before->metadata_location;
    return record;
  }
  const SnapshotId head = before ? before->metadata.head(kMain) : std::nullopt;
  if (head != table.metadata().head(kMain)) record["wrote"] = or_null(table.metadata().head(kMain));
  if (!before) return record;

  if (const auto note = std::ranges::find(notes, true, &ChangeNote::irreversible);
      note != notes.end())
    record["irreversible"] = note->text;
  record_level(before->metadata.current_schema().fields, table.schema().fields, 0, record);
  record_settings(before->metadata, table, record);
  if (const Snapshot* snapshot = before->metadata.snapshot(head)) {
    record["head"] = {{"id", snapshot->id},
                      {"sequence", snapshot->sequence_number},
                      {"files", number_property(snapshot->summary, "total-data-files", -1)}};
  }
  return record;
}

}  // namespace reble
