#include "iceberg/schema_evolution.h"

#include <set>

namespace reble {
namespace {

bool can_keep_id(const Type& from, const Type& to) {
  if (!from.nested() || from.kind != to.kind) return can_promote(from, to);
  if (from.kind == Kind::Struct) {
    // A file in which none of a struct's fields is left cannot say whether the struct is null.
    return std::ranges::any_of(to.fields, [&](const Field& field) {
      const Field* old = find_named(from.fields, field.name);
      return old != nullptr && can_keep_id(old->type, field.type);
    });
  }
  if (from.kind == Kind::Map && from.fields[0].type.text() != to.fields[0].type.text()) {
    return false;
  }
  return can_keep_id(from.fields.back().type, to.fields.back().type);
}

class IdAssigner {
 public:
  explicit IdAssigner(int last_id) : last_id_(last_id) {}

  // Numbers a whole level before its children, as catalogs do when they create a table.
  void assign(Fields& fields, const std::vector<const Fields*>& earlier) {
    for (Field& field : fields) {
      if (!inherit(field, earlier)) field.id = ++last_id_;
      used_.insert(field.id);
    }
    for (Field& field : fields) {
      std::vector<const Fields*> children;
      for (const Fields* level : earlier) {
        if (const Field* old = find_id(*level, field.id)) children.push_back(&old->type.fields);
      }
      assign(field.type.fields, children);
    }
  }

 private:
  bool inherit(Field& field, const std::vector<const Fields*>& earlier) const {
    for (const Fields* level : earlier) {
      const Field* old = find_named(*level, field.name);
      if (old == nullptr || used_.contains(old->id) || !can_keep_id(old->type, field.type))
        continue;
      // The first schema has the last word on its own ids, or a draft could narrow a column.
      if (level != earlier.front() && find_id(*earlier.front(), old->id) != nullptr) continue;
      Field kept = *old;
      kept.name = field.name;
      kept.type = field.type;
      field = std::move(kept);
      return true;
    }
    return false;
  }

  int last_id_;
  std::set<int> used_;
};

}  // namespace

Schema assign_field_ids(Fields columns, std::span<const Schema* const> earlier,
                        int last_column_id) {
  std::vector<const Fields*> levels;
  for (const Schema* schema : earlier) levels.push_back(&schema->fields);
  IdAssigner(last_column_id).assign(columns, levels);

  Schema schema{.fields = std::move(columns)};
  // A part of an identifier identifies nothing, so it is kept whole or not at all.
  const auto survives = [&](int id) { return !path_to(schema.fields, id).empty(); };
  if (!earlier.empty() && std::ranges::all_of(earlier.front()->identifier_ids, survives)) {
    schema.identifier_ids = earlier.front()->identifier_ids;
  }
  return schema;
}

}  // namespace reble
