#include "unit_tests/given_tables.h"

#include <format>
#include <ranges>

#include "base/printable.h"
#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "query/expressions.h"
#include "query/walk.h"
#include "unit_tests/test_values.h"

namespace reble {
namespace {

const Field& column_for(const std::string& name, const WrittenValue& written,
                        const std::string& owner, KnownColumns& columns) {
  if (const Field* known = find_named(columns.fields, name)) return *known;
  if (name.contains(':') && written.value.is_null())
    throw Error(std::format("{}: {} has no column {}", written.place, owner, name),
                "put a space after the colon");
  if (columns.may_have_more && !name.empty())
    return columns.fields.emplace_back(Field{.name = name, .type = {Kind::Unknown}});
  throw unknown_name(written.place, std::format("{} has no column {}", owner, name), name,
                     {std::from_range, columns.fields | std::views::transform(&Field::name)});
}

Error misfit(const WrittenValue& written, const Field& column, const std::string& owner) {
  const Kind kind = column.type.kind;
  const char* hint = "";
  if (kind >= Kind::Date && kind <= Kind::TimestampNs)
    hint = "write it in ISO 8601, such as 2025-03-10, 14:30:00 or 2025-03-10 14:30:00";
  if (kind == Kind::Binary || kind == Kind::Fixed) hint = "write its bytes in hex";
  if (written.value.is_string() && same_name(written.value.get<std::string>(), "null"))
    hint = "for NULL, leave the value out";
  return Error(std::format("{}: {} is not exactly a value of {}.{}, which is {}", written.place,
                           shortened(dump_json(written.value), 100), owner, column.name,
                           sql::type(column.type)),
               hint);
}

struct ColumnWords : syntax::Walk {
  std::set<std::string> words;

  void expression(const syntax::Expr& node) override {
    words.insert_range(syntax::column_parts(node));
    if (const syntax::Call* call = syntax::call_of(node); call && !call->function.schema.empty())
      words.insert(lower(call->function.schema));
    if (const auto* star = syntax::as<syntax::Star>(node)) {
      for (const Strings& column : star->excluded) words.insert(lower(column.back()));
      for (const auto& change : star->replaced) words.insert(lower(change.column));
      for (const auto& change : star->renamed) words.insert(lower(change.column.back()));
    }
    descend(node);
  }

  void source(const syntax::Source& node) override {
    if (const auto* joined = syntax::as<syntax::Join>(node)) {
      for (const std::string& name : joined->using_columns) words.insert(lower(name));
    }
    descend(node);
  }
};

// DuckDB's first complaint about a name, and where. Empty if it has none.
std::string binding_problem(DuckDbSession& session, const std::string& sql) {
  try {
    session.describe(sql);
    return {};
  } catch (const duck::SqlError& error) {
    return std::format("{} {}", split(error.what(), '\n').front(), error.position().value_or(0));
  }
}

Strings suspects_in(const std::string& problem, const std::set<std::string>& words) {
  // A subquery's aggregate of a missing column takes the outer query's, and is then out of place.
  if (problem.contains("cannot contain aggregates")) return {std::from_range, words};
  Strings names;
  const Strings pieces = split(problem, '"');
  for (const auto& [position, name] : pieces | std::views::enumerate | std::views::reverse) {
    if (position % 2 == 1 && words.contains(lower(name))) names.push_back(name);
  }
  return names;
}

// Only the binder knows which table a name must come from, so each is tried. The right one changes
// the problem.
bool add_one_column(DuckDbSession& session, const std::string& sql,
                    const std::set<std::string>& words, std::vector<GivenTable>& tables,
                    std::string& problem) {
  for (const std::string& name : suspects_in(problem, words)) {
    for (GivenTable& table : tables) {
      Fields& fields = table.columns.fields;
      if (!table.columns.may_have_more || find_named(fields, name) != nullptr) continue;
      fields.push_back({.name = name, .type = {Kind::Unknown}});
      bind_given(session, table);
      if (std::string next = binding_problem(session, sql);
          next != problem && !next.starts_with("Ambiguous")) {
        problem = std::move(next);
        return true;
      }
      fields.pop_back();
      bind_given(session, table);
    }
  }
  return false;
}

// Functions such as year() cannot choose among their forms for a NULL without a type.
bool type_one_column(DuckDbSession& session, const std::string& sql,
                     const std::set<std::string>& words, std::vector<GivenTable>& tables,
                     std::string& problem) {
  if (!problem.starts_with("Could not choose a best candidate")) return false;
  for (const Kind kind : {Kind::Date, Kind::Long, Kind::String}) {
    for (GivenTable& table : tables) {
      for (Field& column : table.columns.fields) {
        if (column.type.kind != Kind::Unknown || !words.contains(lower(column.name))) continue;
        column.type = {kind};
        bind_given(session, table);
        if (std::string next = binding_problem(session, sql);
            next != problem && !next.starts_with("No function") && !next.starts_with("Cannot")) {
          problem = std::move(next);
          return true;
        }
        column.type = {Kind::Unknown};
      }
      bind_given(session, table);
    }
  }
  return false;
}

}  // namespace

bool KnownColumns::is_complete() const {
  return !may_have_more && std::ranges::none_of(fields, [](const Field& column) {
    return column.type.kind == Kind::Unknown;
  });
}

void fill_from(const Fixture& fixture, const std::string& owner, GivenTable& table) {
  std::map<std::string, std::vector<WrittenValue>> by_column;
  const auto note = [&](const WrittenValues& row, bool are_values) {
    std::set<std::string> seen;
    for (const auto& [name, written] : row) {
      const std::string& column = column_for(name, written, owner, table.columns).name;
      if (!seen.insert(column).second)
        throw Error(std::format("{}: the column {} appears twice", written.place, column));
      if (are_values) by_column[column].push_back(written);
    }
  };
  note(fixture.header, false);
  for (const WrittenValues& row : fixture.rows) note(row, true);
  for (Field& column : table.columns.fields) {
    if (column.type.kind == Kind::Unknown) column.type = type_of_values(by_column[column.name]);
  }
  for (const WrittenValues& row : fixture.rows) {
    Json& values = table.rows.emplace_back(Json::object());
    for (const auto& [name, written] : row) {
      const Field& column = *find_named(table.columns.fields, name);
      const auto value = normal_value(column.type, written.value);
      if (!value) throw misfit(written, column, owner);
      values[column.name] = *value;
    }
  }
}

void bind_given(DuckDbSession& session, const GivenTable& table) {
  Strings items;
  Strings rows(std::max<size_t>(table.rows.size(), 1), "0");
  int width = 0;
  for (const Field& column : table.columns.fields) {
    std::string item = value_sql(column.type, nullptr);
    if (std::ranges::any_of(table.rows,
                            [&](const Json& row) { return !member(row, column.name).is_null(); })) {
      for (const auto& [text, row] : std::views::zip(rows, table.rows))
        text += ", " + value_sql(column.type, member(row, column.name));
      item = std::format("given.col{}", ++width);
    }
    items.push_back(std::format("{} AS {}", item, sql::name(column.name)));
  }
  if (items.empty()) items.emplace_back("NULL AS __reble_no_column");
  const std::string select =
      std::format("SELECT {} FROM (VALUES ({})) AS given{}", join(items), join(rows, "), ("),
                  table.rows.empty() ? " WHERE false" : "");
  for (const Strings& spelling : table.spellings) session.create_view(spelling, select);
}

std::set<std::string> column_words(const SyntaxTree& tree) {
  ColumnWords found;
  found.query(*tree.root);
  return std::move(found.words);
}

void add_needed_columns(DuckDbSession& session, const std::string& sql,
                        const std::set<std::string>& words, std::vector<GivenTable>& tables) {
  if (std::ranges::all_of(tables, &KnownColumns::is_complete, &GivenTable::columns)) return;
  std::string problem = binding_problem(session, sql);
  for (bool is_added = true; is_added;)
    is_added = type_one_column(session, sql, words, tables, problem) ||
               add_one_column(session, sql, words, tables, problem);
}

}  // namespace reble
