#pragma once

#include <filesystem>

#include "base/text.h"

namespace reble {

// A rule that rows must meet before they are published.
struct Check {
  enum class Kind : uint8_t { NotNull, Unique, References, Expression, Query };

  Kind kind = Kind::Query;
  std::string name;   // "not_null(id)"
  std::string place;  // "models/orders.sql:2"
  bool is_warning = false;
  Strings columns;
  Strings other_table;
  Strings other_columns;
  std::string sql;  // The expression or the query.
};

// One of the leading "-- name: value" lines of a file.
struct HeaderLine {
  std::string name;  // In lower case.
  std::string value;
  int number = 0;
};

std::vector<HeaderLine> header_lines(std::string_view sql);
// The name under which an entry that is no check is looked up: "sorted-by" is "sort_by".
std::string setting_name(std::string_view name);

// A line's name as a check is read: "warn not-null" is the words "not" and "null", and a warning.
struct CheckName {
  Strings words;
  bool is_warning = false;
};

CheckName read_check_name(std::string_view name);

// Both throw Error with Exit::BadModel, naming file and line.
std::vector<Check> checks_in_header(const std::vector<HeaderLine>& lines, const std::string& file);
// Every *.sql below the folder, each a query that returns bad rows.
std::vector<Check> read_check_files(const std::filesystem::path& folder,
                                    const std::filesystem::path& root);

}  // namespace reble
