#include "base/error.h"
#include "iceberg/change.h"

namespace reble {
namespace {

struct RequirementWriter {
  static Json with_id(const char* type, const char* key, int id) {
    return {{"type", type}, {key, id}};
  }
  Json operator()(const AssertCreate&) const { return {{"type", "assert-create"}}; }
  Json operator()(const AssertUuid& wanted) const {
    return {{"type", "assert-table-uuid"}, {"uuid", wanted.uuid}};
  }
  Json operator()(const AssertRef& wanted) const {
    return {{"type", "assert-ref-snapshot-id"},
            {"ref", wanted.ref},
            {"snapshot-id", or_null(wanted.snapshot_id)}};
  }
  Json operator()(const AssertLastColumnId& wanted) const {
    return with_id("assert-last-assigned-field-id", "last-assigned-field-id", wanted.id);
  }
  Json operator()(const AssertLastPartitionId& wanted) const {
    return with_id("assert-last-assigned-partition-id", "last-assigned-partition-id", wanted.id);
  }
  Json operator()(const AssertCurrentSchema& wanted) const {
    return with_id("assert-current-schema-id", "current-schema-id", wanted.id);
  }
  Json operator()(const AssertDefaultSpec& wanted) const {
    return with_id("assert-default-spec-id", "default-spec-id", wanted.id);
  }
  Json operator()(const AssertDefaultSortOrder& wanted) const {
    return with_id("assert-default-sort-order-id", "default-sort-order-id", wanted.id);
  }
};

// Follows the table's schemas, specs and orders through the updates, to know each one's id.
class UpdateWriter {
 public:
  explicit UpdateWriter(const TableMetadata* base) {
    if (base == nullptr) return;
    table_ = {.format_version = base->format_version,
              .last_column_id = base->last_column_id,
              .default_spec_id = base->default_spec_id,
              .schemas = base->schemas,
              .specs = base->specs,
              .sort_orders = base->sort_orders};
  }

  [[nodiscard]] const Json& written() const { return written_; }

  void operator()(const AssignUuid& update) { write("assign-uuid", {{"uuid", update.uuid}}); }
  void operator()(const SetFormatVersion& update) {
    table_.format_version = update.version;
    write("upgrade-format-version", {{"format-version", update.version}});
  }
  void operator()(const SetLocation& update) {
    write("set-location", {{"location", update.location}});
  }

  void operator()(const AddSchema& update) {
    const bool is_new = grows(table_.schemas, {update, SetCurrentSchema{kLastAdded}});
    schema_ = is_new ? kLastAdded : table_.current_schema_id;
    if (!is_new) return;
    write("add-schema",
          {{"schema", to_json(table_.schemas.back())}, {"last-column-id", table_.last_column_id}});
  }
  void operator()(const AddSpec& update) {
    const bool is_new = grows(table_.specs, {update, SetDefaultSpec{kLastAdded}});
    spec_ = is_new ? kLastAdded : table_.default_spec_id;
    if (is_new) write("add-spec", {{"spec", to_json(table_.specs.back())}});
  }
  void operator()(const AddSortOrder& update) {
    const bool is_new = grows(table_.sort_orders, {update, SetDefaultSortOrder{kLastAdded}});
    order_ = is_new ? kLastAdded : table_.default_sort_order_id;
    if (is_new) write("add-sort-order", {{"sort-order", to_json(table_.sort_orders.back())}});
  }

  void operator()(const SetCurrentSchema& update) {
    write("set-current-schema", {{"schema-id", update.id == kLastAdded ? schema_ : update.id}});
  }
  void operator()(const SetDefaultSpec& update) {
    write("set-default-spec", {{"spec-id", update.id == kLastAdded ? spec_ : update.id}});
  }
  void operator()(const SetDefaultSortOrder& update) {
    write("set-default-sort-order",
          {{"sort-order-id", update.id == kLastAdded ? order_ : update.id}});
  }
  void operator()(const RemoveSpecs& update) {
    std::erase_if(table_.specs, [&](const PartitionSpec& spec) {
      return std::ranges::contains(update.ids, spec.id);
    });
    write("remove-partition-specs", {{"spec-ids", update.ids}});
  }

  void operator()(const AddSnapshot& update) {
    write("add-snapshot", {{"snapshot", to_json(update.snapshot, table_.format_version)}});
  }
  void operator()(const RemoveSnapshots& update) {
    // Older Java servers take only one id in each update.
    for (const int64_t id : update.ids)
      write("remove-snapshots", {{"snapshot-ids", Json::array({id})}});
  }
  void operator()(const SetRef& update) {
    write("set-snapshot-ref", {{"ref-name", update.name}});
    written_.back().update(to_json(update.ref));
  }
  void operator()(const RemoveRef& update) {
    write("remove-snapshot-ref", {{"ref-name", update.name}});
  }
  void operator()(const SetProperties& update) {
    if (!update.values.empty()) write("set-properties", {{"updates", update.values}});
  }
  void operator()(const RemoveProperties& update) {
    if (!update.keys.empty()) write("remove-properties", {{"removals", update.keys}});
  }

 private:
  void write(const char* action, const Json& fields) {
    written_.push_back({{"action", action}});
    written_.back().update(fields);
  }

  template <typename T>
  bool grows(const std::vector<T>& items, const std::vector<Update>& updates) {
    const size_t before = items.size();
    table_ = apply_updates(std::move(table_), updates, 0);
    return items.size() > before;
  }

  TableMetadata table_;
  Json written_ = Json::array();
  int schema_ = kLastAdded;
  int spec_ = kLastAdded;
  int order_ = kLastAdded;
};

Requirement requirement_from_json(const Json& json) {
  const std::string type = json.at("type");
  // Each of those that hold an id has it under its own name, less "assert-".
  const auto id = [&] { return json.at(type.substr(7)).get<int>(); };
  if (type == "assert-create") return AssertCreate{};
  if (type == "assert-table-uuid") return AssertUuid{json.at("uuid")};
  if (type == "assert-ref-snapshot-id")
    return AssertRef{json.at("ref"), optional_member<int64_t>(json, "snapshot-id")};
  if (type == "assert-last-assigned-field-id") return AssertLastColumnId{id()};
  if (type == "assert-last-assigned-partition-id") return AssertLastPartitionId{id()};
  if (type == "assert-current-schema-id") return AssertCurrentSchema{id()};
  if (type == "assert-default-spec-id") return AssertDefaultSpec{id()};
  if (type == "assert-default-sort-order-id") return AssertDefaultSortOrder{id()};
  throw Error("unknown requirement " + type, "upgrade reble");
}

Update update_from_json(const Json& json) {
  const std::string action = json.at("action");
  if (action == "assign-uuid") return AssignUuid{json.at("uuid")};
  if (action == "upgrade-format-version") return SetFormatVersion{json.at("format-version")};
  if (action == "set-location") return SetLocation{json.at("location")};
  if (action == "add-schema") return AddSchema{schema_from_json(json.at("schema"))};
  if (action == "add-spec") return AddSpec{spec_from_json(0, json.at("spec").at("fields"))};
  if (action == "add-sort-order") return AddSortOrder{sort_order_from_json(json.at("sort-order"))};
  if (action == "set-current-schema") return SetCurrentSchema{json.at("schema-id")};
  if (action == "set-default-spec") return SetDefaultSpec{json.at("spec-id")};
  if (action == "set-default-sort-order") return SetDefaultSortOrder{json.at("sort-order-id")};
  if (action == "remove-partition-specs")
    return RemoveSpecs{json.at("spec-ids").get<std::vector<int>>()};
  if (action == "add-snapshot") return AddSnapshot{snapshot_from_json(json.at("snapshot"))};
  if (action == "remove-snapshots")
    return RemoveSnapshots{json.at("snapshot-ids").get<std::vector<int64_t>>()};
  if (action == "set-snapshot-ref") return SetRef{json.at("ref-name"), ref_from_json(json)};
  if (action == "remove-snapshot-ref") return RemoveRef{json.at("ref-name")};
  if (action == "set-properties") return SetProperties{json.at("updates").get<Properties>()};
  if (action == "remove-properties") return RemoveProperties{json.at("removals").get<Strings>()};
  throw Error("unknown update " + action, "upgrade reble");
}

}  // namespace

Json to_json(const Change& change, const TableMetadata* table) {
  Json requirements = Json::array();
  for (const Requirement& requirement : change.requirements)
    requirements.push_back(std::visit(RequirementWriter(), requirement));
  UpdateWriter writer(table);
  for (const Update& update : change.updates) std::visit(writer, update);
  return {{"requirements", requirements}, {"updates", writer.written()}};
}

Change change_from_json(const Json& json) {
  Change change;
  for (const Json& requirement : json.at("requirements"))
    change.requirements.push_back(requirement_from_json(requirement));
  for (const Json& update : json.at("updates")) change.updates.push_back(update_from_json(update));
  return change;
}

}  // namespace reble
