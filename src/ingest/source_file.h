#pragma once

#include "base/files.h"
#include "base/report.h"
#include "engine/session.h"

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
  };

  std::string name;  // For messages.
  std::string from;  // Has the column "row_number" too.
  std::vector<Column> columns;
};

// Reads the files of one load. Scratch copies live as long as it does.
class SourceReader {
 public:
  SourceReader(Session& session, Report& report);
  SourceReader(const SourceReader&) = delete;
  SourceReader& operator=(const SourceReader&) = delete;
  ~SourceReader();

  // By its ending: CSV or TSV, JSON or JSON Lines, each perhaps gzipped, or Parquet.
  SourceFile open(const fs::path& path, const std::string& name);

 private:
  fs::path plain_text(const fs::path& path);

  Session& session_;
  Report& report_;
  fs::path scratch_;
};

// "(SELECT *, … AS row_number FROM reader AS t(c0, c1, …))"
std::string numbered_rows(const std::string& reader, size_t width);

SourceFile open_csv(Session& session, const fs::path& path, const std::string& name,
                    Report& report);

}  // namespace reble
