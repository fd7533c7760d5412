#include "migrations/changes.h"

#include <format>
#include <ranges>

#include "migrations/columns.h"

namespace reble {
namespace {

using Columns = std::map<int, ColumnEntry>;
using Notes = std::vector<ChangeNote>;

std::string listed(const LayoutTerms& terms) {
  const auto text = [](const LayoutTerm& term) { return to_text(term); };
  return terms.empty() ? "none" : join(terms | std::views::transform(text));
}

std::string identifier_text(const Schema& schema) {
  std::set<std::string> names;
  for (const int id : schema.identifier_ids) names.insert(dotted_name(path_to(schema.fields, id)));
  return names.empty() ? "none" : join(names);
}

std::string described(const Field& field) {
  return field.type.text() + (field.required ? " not null" : "");
}

void describe_column(const ColumnEntry& before, const ColumnEntry& after, Notes& notes) {
  const Field& was = *before.field;
  const Field& is = *after.field;
  if (was.name != is.name)
    notes.push_back({std::format("rename column {} to {}", before.name, is.name)});
  if (!is.type.nested() && was.type != is.type)
    notes.push_back({.text = std::format("widen column {} from {} to {}", after.name,
                                         was.type.text(), is.type.text()),
                     .irreversible = true});
  if (was.required != is.required)
    notes.push_back(
        {std::format("make column {} {}", after.name, is.required ? "not null" : "nullable")});
  if (was.doc != is.doc)
    notes.push_back({std::format("comment column {}: {}", after.name, is.doc)});
}

void describe_order(const Fields& before, const Fields& after, Notes& notes) {
  const auto kept = [](const Fields& fields, const Fields& others) {
    return fields | std::views::transform(&Field::id) |
           std::views::filter([&](int id) { return find_id(others, id) != nullptr; });
  };
  if (!std::ranges::equal(kept(before, after), kept(after, before)))
    notes.push_back({"reorder columns: " + join(after | std::views::transform(&Field::name))});
  for (const Field& field : after) {
    if (const Field* old = field.type.nested() ? find_id(before, field.id) : nullptr)
      describe_order(old->type.fields, field.type.fields, notes);
  }
}

void describe_columns(const TableMetadata& table, const Schema& after, Notes& notes) {
  const Schema& before = table.current_schema();
  const Columns was = index_columns(before);
  const Columns is = index_columns(after);
  const auto alone_missing = [](const Columns& from, int id, const ColumnEntry& column) {
    return !from.contains(id) && (column.parent_id == 0 || from.contains(column.parent_id));
  };
  for (const auto& [id, column] : was) {
    if (alone_missing(is, id, column))
      notes.push_back({.text = "drop column " + column.name, .destructive = true});
    if (is.contains(id)) describe_column(column, is.at(id), notes);
  }
  for (const auto& [id, column] : is) {
    if (alone_missing(was, id, column))
      notes.push_back(
          {std::format("{} column {} {}", id > table.last_column_id ? "add" : "bring back",
                       column.name, described(*column.field))});
  }
  describe_order(before.fields, after.fields, notes);
}

void describe_settings(const TableMetadata& before, const DraftTable& table, Notes& notes) {
  const TableMetadata& after = table.metadata();
  if (before.current_schema().identifier_ids != table.schema().identifier_ids)
    notes.push_back({"identifier fields: " + identifier_text(table.schema())});
  if (before.spec(before.default_spec_id).fields != table.spec().fields)
    notes.push_back({"partition by: " + listed(terms_of(table.spec(), table.schema()))});
  if (before.sort_order(before.default_sort_order_id).fields != table.order().fields)
    notes.push_back({"write ordered by: " + listed(terms_of(table.order(), table.schema()))});
  for (const auto& [key, value] : after.properties) {
    if (!before.properties.contains(key) || before.properties.at(key) != value)
      notes.push_back({std::format("set property {} = {}", key, value)});
  }
  for (const auto& [key, value] : before.properties) {
    if (!after.properties.contains(key)) notes.push_back({"unset property " + key});
  }
  if (before.format_version != after.format_version)
    notes.push_back({.text = std::format("upgrade to format version {}", after.format_version),
                     .irreversible = true});
}

// Its snapshot outlives a rollback, and then keeps the column from being dropped.
void describe_new_partitions(const TableMetadata& before, const DraftTable& table, Notes& notes) {
  if (before.head(kMain) == table.metadata().head(kMain)) return;
  const auto field = std::ranges::find_if(table.spec().fields, [&](const PartitionField& other) {
    return other.source_id > before.last_column_id;
  });
  if (field == table.spec().fields.end()) return;
  notes.push_back({.text = "write files partitioned by the new column " +
                           dotted_name(path_to(table.schema().fields, field->source_id)),
                   .irreversible = true});
}

}  // namespace

std::vector<ChangeNote> describe_changes(DraftTable& table) {
  Notes notes;
  if (table.dropped()) {
    if (table.before()) notes.push_back({.text = "drop table", .destructive = true});
    return notes;
  }
  if (const TablePtr& before = table.before()) {
    if (before->name != table.name()) notes.push_back({"rename table from " + before->name.text()});
    describe_columns(before->metadata, table.schema(), notes);
    describe_settings(before->metadata, table, notes);
    describe_new_partitions(before->metadata, table, notes);
  } else {
    const auto column = [](const Field& field) { return field.name + " " + described(field); };
    notes.push_back({std::format("create table ({})",
                                 join(table.schema().fields | std::views::transform(column)))});
    TableMetadata blank{.format_version = table.metadata().format_version};
    blank.schemas.emplace_back();
    blank.specs.emplace_back();
    blank.sort_orders.emplace_back();
    describe_settings(blank, table, notes);
  }
  for (const std::string& text : table.row_changes)
    notes.push_back({.text = text, .destructive = !text.starts_with("insert")});
  return notes;
}

std::vector<TableChanges> describe_changes(Draft& draft) {
  std::vector<TableChanges> tables;
  for (DraftTable& table : draft.tables()) {
    if (table.brought_back()) tables.push_back({table.name(), {{"bring the dropped table back"}}});
    if (Notes notes = describe_changes(table); !notes.empty())
      tables.push_back({table.name(), std::move(notes)});
  }
  return tables;
}

Shape shape_of(const TableMetadata& table) {
  const Schema& schema = table.current_schema();
  Shape shape{
      {"format version", std::to_string(table.format_version)},
      {"identifier fields", identifier_text(schema)},
      {"partitioning", listed(terms_of(table.spec(table.default_spec_id), schema))},
      {"write order", listed(terms_of(table.sort_order(table.default_sort_order_id), schema))},
      {"order of columns", join(schema.fields | std::views::transform(&Field::name))}};
  for (const auto& [id, column] : index_columns(schema)) {
    const Field& field = *column.field;
    const std::string type = field.type.text();
    shape["column " + column.name] =
        type.substr(0, type.find('<')) + (field.required ? " not null" : "") +
        (field.doc.empty() ? "" : std::format(" comment '{}'", field.doc));
  }
  for (const auto& [key, value] : table.properties) {
    // Writers keep these two kinds up by themselves.
    if (!key.starts_with("reble.") && !key.starts_with("schema.name-mapping"))
      shape["property " + key] = value;
  }
  return shape;
}

Strings find_drift(const Shape& expected, const Shape& live) {
  Strings found;
  for (const auto& [key, value] : live) {
    if (key.starts_with("column ") && !expected.contains(key))
      found.push_back(std::format("{} is in no revision", key));
  }
  for (const auto& [key, value] : expected) {
    if (!live.contains(key)) {
      found.push_back(std::format("{} is missing", key));
    } else if (live.at(key) != value) {
      // The same columns in another order, and not merely other columns.
      if (key == "order of columns" &&
          !std::ranges::is_permutation(split_list(value), split_list(live.at(key))))
        continue;
      found.push_back(
          std::format("{} is {}, and the history makes it {}", key, live.at(key), value));
    }
  }
  return found;
}

// Only what the revision changed is taken over, so that earlier drift stays drift.
Shapes carried_forward(Shapes shapes, Draft& draft) {
  Shapes changed;
  for (DraftTable& table : draft.tables()) {
    if (describe_changes(table).empty()) continue;
    const Shape before = table.before() ? shape_of(table.before()->metadata) : Shape();
    Shape shape = before;
    std::erase_if(shape, [](const auto& entry) { return entry.first.starts_with("property "); });
    if (auto known = shapes.extract(table.before() ? table.before()->name : TableName()))
      shape = known.mapped();
    if (table.dropped()) continue;
    const Shape after = shape_of(table.settled()->metadata);
    std::erase_if(shape, [&](const auto& entry) {
      return before.contains(entry.first) && !after.contains(entry.first);
    });
    for (const auto& [key, value] : after) {
      if (!before.contains(key) || before.at(key) != value) shape[key] = value;
    }
    changed[table.name()] = shape;
  }
  changed.merge(shapes);
  return changed;
}

Json shapes_json(const Shapes& shapes) {
  Json tables = Json::array();
  for (const auto& [name, shape] : shapes)
    tables.push_back({{"space", name.space}, {"name", name.name}, {"shape", shape}});
  return tables;
}

Shapes shapes_from(const Json& tables) {
  Shapes shapes;
  for (const Json& table : tables)
    table.at("shape").get_to(shapes[{table.at("space"), table.at("name")}]);
  return shapes;
}

}  // namespace reble
