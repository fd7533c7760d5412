#pragma once

#include "ingest/source_file.h"

namespace reble {

struct CsvLayout {
  char separator = ',';
  bool has_quotes = true;
  size_t lines_before = 0;  // The header.
  Strings names;
  bool is_header_quoted = false;  // Every name.
  bool is_padded = false;         // In the header, a space follows every separator.
};

// `head` is the file or its start, in UTF-8 with LF. `table_columns` is empty for a new table.
// Throws Error, naming the line, where a row could be lost above the header or taken for it.
CsvLayout find_csv_layout(DuckDbSession& session, const fs::path& head, const std::string& name,
                          const Fields& table_columns, const CsvOptions& options, Report& report);

// The options of DuckDB's reader that say how values are enclosed.
std::string quoting_sql(bool has_quotes);

// An error of DuckDB's reader in one line, without its advice.
std::string csv_problem(const Error& error);

// DuckDB could not split a file into rows.
class UnreadableCsv : public Error {
 public:
  explicit UnreadableCsv(const Error& error) : Error(error) {}
};

SourceFile open_csv(DuckDbSession& session, const fs::path& path, const std::string& name,
                    const CsvLayout& layout, const CsvOptions& options, Report& report);

// Ends each row with LF, and empties lines of spaces. With `trims_values`, the spaces around each
// value go too. What is within quotes stays as it is.
std::string csv_with_line_feeds(std::string_view text, const CsvLayout& layout, bool trims_values);

}  // namespace reble
