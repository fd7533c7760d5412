#pragma once

#include "base/error.h"
#include "base/files.h"
#include "base/report.h"
#include "engine/duckdb_session.h"
#include "ingest/csv_options.h"

namespace reble {

// A file given to `load`, as rows that SQL can read.
struct SourceFile {
  enum class Typing : uint8_t {
    Declared,       // The file states the type.
    FromText,       // CSV: the text may spell any type.
    FromCommaText,  // The same, with decimal commas.
    MaybeTime,      // A JSON string, which may spell a date or a time.
  };

  struct Column {
    std::string name;
    Type type;  // Of `value`.
    std::string value;
    Typing typing = Typing::Declared;
    std::optional<Type> seems;  // What JSON says of a value that is read as text for exactness.
    bool is_proven = false;     // Inference has seen each value fit the new table's column.
  };

  std::string name;  // For messages.
  std::string from;  // Has the columns c0, c1, ….
  std::vector<Column> columns;
  // For JSON: `from` again, such that text columns of these get each value as it is written.
  std::function<std::string(const Fields&)> from_keeping_spelling;
};

using ScratchCopy = std::function<fs::path(std::string_view)>;

// Reads the files of one load. Scratch copies live as long as it does.
class SourceReader {
 public:
  // `table_columns` is empty for a new table.
  SourceReader(DuckDbSession& session, const Fields& table_columns, CsvOptions csv_options,
               Report& report);
  SourceReader(const SourceReader&) = delete;
  SourceReader& operator=(const SourceReader&) = delete;
  ~SourceReader();

  // By its ending: CSV or TSV, JSON or JSON Lines, each perhaps gzipped, or Parquet.
  SourceFile open(const fs::path& path, const std::string& name);
  // CSV or TSV that is in memory. Its errors do not name it.
  SourceFile open_text(std::string_view text, const std::string& name);

 private:
  // In a file that is kept by hand, the spaces that lay it out are no part of its values.
  SourceFile open_separated(const fs::path& path, const std::string& name, bool is_kept_by_hand);
  fs::path scratch_copy(std::string_view text);

  DuckDbSession& session_;
  const Fields& table_columns_;
  CsvOptions csv_options_;
  Report& report_;
  std::vector<fs::path> copies_;
};

// Where a field of a file's nested type goes in the table's. Null if nowhere.
const Field* counterpart(const Type& from, const Field& field, const Type& to);

// The rows of `from`, with the further column "row_number". One thread reads them.
std::string numbered_rows(const std::string& from);

SourceFile open_json(DuckDbSession& session, const fs::path& path, bool is_lines,
                     const Fields& table_columns, const ScratchCopy& scratch_copy);

}  // namespace reble
