#include "migrations/apply.h"

#include <format>

#include "migrations/columns.h"
#include "migrations/guards.h"
#include "migrations/row_writer.h"
#include "publish/provenance.h"

namespace reble {
namespace {

constexpr const char* kFormatVersion = "format-version";

void refuse_marker(const std::string& key) {
  if (key.starts_with(kMarkerPrefix))
    throw Error(std::format("the property {} is how migrations know what they did", key),
                "leave it as it is");
}

// Takes the format version out of the properties, since it is set like one but is not one.
std::optional<int> take_format_version(Properties& properties) {
  for (const char* key : {"uuid", "snapshot-count", "current-snapshot-id", "current-schema",
                          "default-partition-spec", "default-sort-order"}) {
    if (properties.contains(key))
      throw Error(std::format("Iceberg reserves the property name {}", key), "choose another");
  }
  for (const auto& [key, value] : properties) refuse_marker(key);
  const auto given = properties.extract(kFormatVersion);
  if (!given) return std::nullopt;
  const int version = parse_number<int>(trim(given.mapped())).value_or(0);
  if (version < 1 || version > 3)
    throw Error(std::format("the format version cannot be '{}'", given.mapped()), "use 1, 2 or 3");
  return version;
}

void create_table(Draft& draft, const Strings& name, const CreateTable& create) {
  if (create.if_not_exists && draft.resolve(name) != nullptr) return;
  TableDefinition definition{
      .schema = {.fields =
                     create.query.empty() ? create.columns : columns_of_query(draft, create.query)},
      .properties = create.properties,
      .location = create.location};
  int last_id = 0;
  number_fields(definition.schema.fields, last_id);
  for (const Field& column : definition.schema.fields) {
    const auto alike = [&](const Field& other) { return same_name(other.name, column.name); };
    if (!draft.options().exact_names && std::ranges::count_if(definition.schema.fields, alike) > 1)
      throw Error(std::format("two columns are called {}", column.name), "rename one of them");
  }
  definition.format_version = take_format_version(definition.properties).value_or(2);
  LayoutTerms terms;
  for (const NamedTerm& term : create.partition_by) {
    terms.push_back(term.term);
    const TableMetadata so_far{.last_partition_id =
                                   kFirstPartitionFieldId - 1 +
                                   static_cast<int>(definition.spec.fields.size())};
    definition.spec = with_partition_field(so_far, definition.schema, definition.spec, term);
  }
  // Evolution may add hour(c) beside day(c), but Java refuses to create a table with both.
  spec_for(terms, definition.schema, {});
  DraftTable& table = draft.create(draft.qualified(name), definition);
  check_table(draft, table, {});
  if (!create.query.empty()) insert_rows(draft, table, {.query = create.query});
}

class TableAlteration {
 public:
  TableAlteration(Draft& draft, DraftTable& table) : draft_(draft), table_(table) {}

  void operator()(const DropTable&) { draft_.drop(table_); }
  void operator()(const RenameTable& rename) {
    draft_.rename(table_, rename.to.size() == 1
                              ? draft_.qualified({table_.name().space, rename.to[0]})
                              : draft_.qualified(rename.to));
  }
  void operator()(const AddPartitionField& add) {
    set_spec(with_partition_field(table_.metadata(), table_.schema(), table_.spec(), add.field));
  }
  void operator()(const DropPartitionField& drop) {
    set_spec(without_partition_field(table_, drop.term));
  }
  void operator()(const SetWriteOrder& wanted) {
    const SortOrder order = sort_order_for(wanted.terms, table_.schema());
    if (order.fields != table_.order().fields)
      table_.update({AddSortOrder{order}, SetDefaultSortOrder{kLastAdded}});
  }
  void operator()(SetProperties set) {
    const int current = table_.metadata().format_version;
    const int version = take_format_version(set.values).value_or(current);
    if (version < current)
      throw Error(std::format("format version {} cannot go back to {}", current, version),
                  "copy the rows to a new table instead");
    if (version > current) table_.update({SetFormatVersion{version}});
    std::erase_if(set.values, [&](const auto& entry) {
      return std::ranges::contains(table_.metadata().properties, entry);
    });
    if (!set.values.empty()) table_.update({set});
  }
  void operator()(RemoveProperties unset) {
    std::ranges::for_each(unset.keys, refuse_marker);
    std::erase_if(unset.keys, [&](const std::string& key) {
      return !table_.metadata().properties.contains(key);
    });
    if (!unset.keys.empty()) table_.update({unset});
  }
  void operator()(const InsertRows& insert) { insert_rows(draft_, table_, insert); }
  void operator()(const ChangeRows& change) { change_rows(draft_, table_, change); }
  void operator()(const OverwriteRows& overwrite) { overwrite_rows(draft_, table_, overwrite); }
  void operator()(const MergeRows& merge) { merge_rows(draft_, table_, merge); }
  void operator()(const auto& about_columns) { alter_columns(draft_, table_, about_columns); }

 private:
  void set_spec(const PartitionSpec& spec) {
    table_.update({AddSpec{spec}, SetDefaultSpec{kLastAdded}});
    check_table(draft_, table_, table_.schema());
  }

  Draft& draft_;
  DraftTable& table_;
};

}  // namespace

void apply(Draft& draft, const Statement& statement) {
  std::string about;
  try {
    if (const auto* create = std::get_if<CreateTable>(&statement.action)) {
      create_table(draft, statement.table, *create);
      return;
    }
    const auto* drop = std::get_if<DropTable>(&statement.action);
    if (drop != nullptr && drop->if_exists && draft.resolve(statement.table) == nullptr) return;
    DraftTable& table = draft.existing(statement.table);
    about = "table " + table.name().text();
    const auto& has_model = draft.options().has_model;
    if (last_promoted(table.metadata()) && (!has_model || has_model(table.name())))
      draft.report().warn(about + " is built by a model, whose next promote may undo this change");
    std::visit(TableAlteration(draft, table), statement.action);
  } catch (const Error& error) {
    throw error.at(about).at(statement.place);
  }
}

}  // namespace reble
