#include <format>

#include "migrations/apply.h"
#include "migrations/columns.h"
#include "migrations/guards.h"

namespace reble {
namespace {

using FieldPath = std::vector<const Field*>;

// Each edits `schema_`, a copy, and so may hold pointers into the table's own.
class ColumnAlteration {
 public:
  ColumnAlteration(Draft& draft, DraftTable& table, Schema& schema)
      : draft_(draft), table_(table), schema_(schema) {}

  void operator()(const AddColumn& add) {
    FieldPath parent = add.parent.empty() ? FieldPath() : locate(add.parent);
    if (!parent.empty() && parent.back()->type.nested() && parent.back()->type.kind != Kind::Struct)
      parent.push_back(&parent.back()->type.fields.back());
    if (!parent.empty() && parent.back()->type.kind != Kind::Struct)
      throw Error(std::format("column {} is {}, which has no fields", dotted_name(parent),
                              parent.back()->type.text()));
    const int parent_id = parent.empty() ? 0 : parent.back()->id;
    Fields& siblings = children_of(schema_, parent_id);
    if (add.if_not_exists && find_named(siblings, add.field.name) != nullptr) return;
    refuse_taken(siblings, add.field.name, 0);
    if (add.field.required && has_rows(draft_, table_)) {
      throw Error(
          std::format(
              "the new column {} cannot be NOT NULL, since the rows that exist have no value",
              add.field.name),
          "add it without NOT NULL, fill it with UPDATE, then ALTER COLUMN … SET NOT NULL");
    }
    insert(siblings, numbered(add.field, parent_id), add.position);
  }

  void operator()(const DropColumn& drop) {
    if (drop.if_exists && find_column(schema_.fields, drop.path).empty()) return;
    const FieldPath path = locate_in_struct(drop.path);
    std::erase_if(siblings_of(path),
                  [&](const Field& field) { return field.id == path.back()->id; });
  }

  void operator()(const RenameColumn& rename) {
    const FieldPath path = locate_in_struct(rename.path);
    refuse_taken(siblings_of(path), rename.name, path.back()->id);
    edit(path).name = rename.name;
  }

  void operator()(const SetType& set) {
    const FieldPath path = locate(set.path);
    const Type& from = path.back()->type;
    if (same_type(from, set.type)) return;
    if (from.nested() || !can_promote(from, set.type)) {
      throw Error(
          std::format("column {} cannot change from {} to {}: Iceberg only widens int to long, "
                      "float to double, and a decimal's precision",
                      dotted_name(path), from.text(), set.type.text()),
          from.nested()
              ? "alter its fields one by one, as in a.b or a.element"
              : "add a new column, fill it with UPDATE, drop the old one, and rename the new")
          .as("ValidationError");
    }
    edit(path).type = set.type;
  }

  void operator()(const SetComment& set) { edit(locate_in_struct(set.path)).doc = set.doc; }

  void operator()(const SetRequired& set) {
    const FieldPath path = locate(set.path);
    Field& field = edit(path);
    const std::string name = dotted_name(path);
    if (set.required && !field.required && has_nulls(draft_, table_, field.id))
      throw Error(std::format("column {} cannot be NOT NULL, since it holds NULLs", name),
                  "fill them with UPDATE first");
    field.required = set.required;
  }

  void operator()(const MoveColumn& move) {
    const FieldPath path = locate_in_struct(move.path);
    if (same_name(move.position.after, path.back()->name))
      throw Error(std::format("column {} cannot come after itself", dotted_name(path)));
    std::erase_if(siblings_of(path),
                  [&](const Field& field) { return field.id == path.back()->id; });
    insert(siblings_of(path), *path.back(), move.position);
  }

  void operator()(const SetIdentifier& set) {
    std::set<int> ids;
    for (const ColumnPath& path : set.paths) ids.insert(locate(path).back()->id);
    schema_.identifier_ids.assign(ids.begin(), ids.end());
  }

  void operator()(const DropIdentifier& drop) {
    for (const ColumnPath& path : drop.paths) {
      if (std::erase(schema_.identifier_ids, locate(path).back()->id) == 0)
        throw Error(std::format("column {} is not an identifier field", join(path, ".")));
    }
  }

  void operator()(const auto& /*not_about_columns*/) {}

 private:
  [[nodiscard]] FieldPath locate(const ColumnPath& wanted) const {
    FieldPath path = column_at(table_.schema().fields, wanted);
    for (size_t i = 1; i < path.size(); ++i) {
      if (path[i - 1]->type.kind == Kind::Map && path[i]->name == "key")
        throw Error(std::format("{} is a map's key, which cannot change", dotted_name(path)),
                    "add a new map column instead");
    }
    return path;
  }

  [[nodiscard]] FieldPath locate_in_struct(const ColumnPath& wanted) const {
    FieldPath path = locate(wanted);
    if (path.size() > 1 && path[path.size() - 2]->type.kind != Kind::Struct)
      throw Error(std::format("{} is part of a list or map, not a column", dotted_name(path)),
                  "name the list or map itself");
    return path;
  }

  Field& edit(const FieldPath& path) { return field_with_id(schema_, path.back()->id); }
  Fields& siblings_of(const FieldPath& path) {
    return children_of(schema_, path.size() == 1 ? 0 : path[path.size() - 2]->id);
  }

  void refuse_taken(const Fields& siblings, const std::string& name, int own_id) const {
    const Field* other = find_named(siblings, name);
    if (other == nullptr || other->id == own_id ||
        (draft_.options().exact_names && other->name != name))
      return;
    throw Error(std::format("there is a column {} already", other->name),
                "choose another name, or rename or drop that one first");
  }

  // A downgrade that adds what its upgrade dropped gets the same column back, values and all.
  Field numbered(const Field& wanted, int parent_id) {
    for (DroppedColumn& dropped : draft_.revivable) {
      if (dropped.table_uuid != table_.metadata().uuid || dropped.parent_id != parent_id ||
          !same_name(dropped.field.name, wanted.name) ||
          !same_type(dropped.field.type, wanted.type) ||
          !path_to(schema_.fields, dropped.field.id).empty())
        continue;
      dropped.back_in = table_.name().text();
      Field field = dropped.field;
      field.required = wanted.required;
      if (!wanted.doc.empty()) field.doc = wanted.doc;
      return field;
    }
    Fields fields{wanted};
    int last_id = table_.last_column_id();
    number_fields(fields, last_id);
    return fields[0];
  }

  static void insert(Fields& siblings, Field field, const Position& position) {
    auto at = position.first ? siblings.begin() : siblings.end();
    if (!position.after.empty())
      at = siblings.begin() + (column_at(siblings, {position.after})[0] - siblings.data()) + 1;
    siblings.insert(at, std::move(field));
  }

  Draft& draft_;
  DraftTable& table_;
  Schema& schema_;
};

}  // namespace

void alter_columns(Draft& draft, DraftTable& table, const Action& action) {
  const Schema earlier = table.schema();
  Schema schema = earlier;
  std::visit(ColumnAlteration(draft, table, schema), action);
  table.set_schema(std::move(schema));
  check_table(draft, table, earlier);
}

}  // namespace reble
