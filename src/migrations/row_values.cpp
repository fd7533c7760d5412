#include "migrations/row_values.h"

#include <format>
#include <ranges>

#include "engine/duckdb/projection.h"
#include "engine/duckdb/sql_text.h"
#include "migrations/assignment.h"
#include "migrations/columns.h"

namespace reble {

// Only some files are read, so an expression must give one value from one row. DuckDB allows no
// window, aggregate or unnest in a WHERE clause, which makes that the test.
Type type_of_value(DuckDbSession& session, const std::string& expression, const std::string& from) {
  const Fields columns = session.describe(std::format("SELECT ({}) FROM {}", expression, from));
  const Error not_of_one_row(std::format("{} is not one value for each row", expression),
                             "put a window, an aggregate or unnest in a subquery");
  if (columns.size() != 1) throw Error(not_of_one_row);
  try {
    session.describe(std::format("SELECT 1 FROM {} WHERE ({}) IS NULL", from, expression));
  } catch (const Error& error) {
    throw Error(error.code() == Exit::Interrupted ? error : not_of_one_row);
  }
  return columns[0].type;
}

std::string value_column(size_t index) { return std::format("__reble_value{}", index); }

std::map<int, std::string> new_values(DuckDbSession& session, const Schema& schema,
                                      const ChangeRows& change, const std::string& from) {
  std::map<int, std::string> values;
  for (auto [column, value] : change.assignments) {
    if (column.size() > 1 && same_name(column[0], change.alias) &&
        find_column(schema.fields, column).empty())
      column.erase(column.begin());
    const auto path = column_at(schema.fields, column);
    const Field& field = *path.back();
    const auto overlaps = [&](const auto& other) {
      return std::ranges::contains(path, other.first, &Field::id) ||
             !path_to(field.type.fields, other.first).empty();
    };
    if (std::ranges::any_of(values, overlaps))
      throw Error(std::format("column {} is set twice", dotted_name(path)));
    if (std::ranges::any_of(path, [&](const Field* step) {
          return step != &field && step->type.kind != Kind::Struct;
        }))
      throw Error(std::format("{} is within a list or map", dotted_name(path)),
                  "set the whole column");
    const std::string given = value_column(values.size());
    values[field.id] = assigned(given, type_of_value(session, value, from), field);
  }
  return values;
}

std::string updated_value(const Field& field, const std::string& old,
                          const std::map<int, std::string>& values) {
  if (values.contains(field.id)) return values.at(field.id);
  Strings parts;
  bool changes = false;
  for (const Field& part : field.type.kind == Kind::Struct ? field.type.fields : Fields()) {
    const std::string old_part = std::format("struct_extract({}, {})", old, sql::text(part.name));
    const std::string value = updated_value(part, old_part, values);
    changes = changes || value != old_part;
    parts.push_back(std::format("{} := {}", sql::name(part.name), value));
  }
  return changes ? std::format("struct_pack({})", join(parts)) : old;
}

void note_filled(Draft& draft, const DraftTable& table, const std::map<int, std::string>& values) {
  for (DroppedColumn& column : draft.revivable) {
    if (column.table_uuid == table.metadata().uuid && values.contains(column.field.id))
      column.values_lost = false;
  }
}

std::string inserted_select(DuckDbSession& session, const Fields& columns, const InsertRows& insert,
                            const std::map<int, std::string>& constants) {
  std::vector<int> targets;
  for (const std::string& name : insert.columns) {
    const int id = column_at(columns, {name})[0]->id;
    if (std::ranges::contains(targets, id) || constants.contains(id))
      throw Error(std::format("column {} is named twice", name));
    targets.push_back(id);
  }
  for (const Field& column : columns) {
    if (insert.columns.empty() && !constants.contains(column.id)) targets.push_back(column.id);
  }
  const Fields given = session.describe(insert.query);
  if (given.size() != targets.size()) {
    throw Error(std::format("INSERT has {} for {}", counted(std::ssize(given), "value"),
                            counted(std::ssize(targets), "column")),
                constants.empty()
                    ? "name the columns, as in INSERT INTO t (a, b)"
                    : "leave the columns that PARTITION gives a value out of the query");
  }
  Strings values;
  for (const Field& column : columns) {
    const size_t at = std::ranges::find(targets, column.id) - targets.begin();
    if (at < targets.size()) {
      values.push_back(assigned(std::format("given.c{}", at), given[at].type, column));
    } else if (constants.contains(column.id)) {
      values.push_back(constants.at(column.id));
    } else {
      values.push_back(duck::default_sql(column.type, column.write_default));
    }
  }
  return std::format("SELECT {} FROM ({}) AS given({})", join(values), insert.query,
                     sql::numbered("c", given.size()));
}

}  // namespace reble
