#pragma once

#include "migrations/row_writer.h"
#include "migrations/statement.h"

// The SQL for the columns of rows that are inserted or updated.
namespace reble {

// Throws Error unless the expression gives one value for each row of `from`.
Type type_of_value(DuckDbSession& session, const std::string& expression, const std::string& from);

// Under this name, the SQL below expects the value of the assignment with this index.
std::string value_column(size_t index);

// The SQL for each assigned field, by id.
std::map<int, std::string> new_values(DuckDbSession& session, const Schema& schema,
                                      const ChangeRows& change, const std::string& from);
// A column, given the SQL for its old value.
std::string updated_value(const Field& field, const std::string& old,
                          const std::map<int, std::string>& values);
// A dropped column that is back and gets values has lost none.
void note_filled(Draft& draft, const DraftTable& table, const std::map<int, std::string>& values);

// A SELECT of all the table's columns. The query gives those that are named, or else all that are
// not among the `constants`, and the rest take their defaults.
std::string inserted_select(DuckDbSession& session, const Fields& columns, const InsertRows& insert,
                            const std::map<int, std::string>& constants = {});

}  // namespace reble
