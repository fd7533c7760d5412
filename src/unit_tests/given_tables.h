#pragma once

#include "engine/duckdb_session.h"
#include "query/parse.h"
#include "unit_tests/unit_test.h"

// Rows that stand in for a query's tables.
namespace reble {

// What is known of a table's columns. Kind::Unknown marks a type that is not.
struct KnownColumns {
  Fields fields;
  bool may_have_more = false;

  [[nodiscard]] bool is_complete() const;
};

struct GivenTable {
  std::vector<Strings> spellings;
  KnownColumns columns;
  std::vector<Json> rows;  // Objects of normal values. A column that one lacks is NULL.
};

// The fixture's rows. Its values settle what `table` leaves open of the columns. `owner` names the
// table. Throws Error, naming the line, for an unknown column and for a value that does not fit.
void fill_from(const Fixture& fixture, const std::string& owner, GivenTable& table);

void bind_given(DuckDbSession& session, const GivenTable& table);

// Every word by which the query may name a column, in lower case.
std::set<std::string> column_words(const SyntaxTree& tree);

// Adds the columns that the query needs to the tables that may have more. They are NULL, and
// have no type unless the query cannot do without one. The tables are bound before and after. What
// else is wrong with the query is left for its own run.
void add_needed_columns(DuckDbSession& session, const std::string& sql,
                        const std::set<std::string>& words, std::vector<GivenTable>& tables);

}  // namespace reble
