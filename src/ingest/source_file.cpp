#include "ingest/source_file.h"

#include <format>
#include <fstream>

#include "base/error.h"
#include "base/ids.h"
#include "base/unicode.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/compression.h"

namespace reble {
namespace {

constexpr int64_t kHeadBytes = 1 << 20;

SourceFile open_parquet(Session& session, const fs::path& path) {
  const std::string reader =
      std::format("read_parquet({}, hive_partitioning = false)", sql::path(path.string()));
  SourceFile file;
  for (const Field& column : session.describe("FROM " + reader)) {
    file.columns.push_back({column.name, column.type, std::format("c{}", file.columns.size())});
  }
  file.from = numbered_rows(reader, file.columns.size());
  return file;
}

// DuckDB's own line numbers for JSON Lines are off by one.
void refuse_first_bad_line(const fs::path& path) {
  std::ifstream lines(path);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (trim(line).empty() || (trim(line).starts_with('{') && Json::accept(line))) continue;
    throw Error(std::format("line {} is not a JSON object", number),
                "each line must hold one whole object");
  }
}

SourceFile open_json(Session& session, const fs::path& path) {
  const std::string common =
      std::format("{}, hive_partitioning = false, records = true", sql::path(path.string()));
  // Every row is looked at, and no date format but ISO's is guessed.
  const Fields detected = session.describe(
      std::format("FROM read_json({}, sample_size = -1, map_inference_threshold = -1, "
                  "field_appearance_threshold = 0, "
                  "dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%dT%H:%M:%S')",
                  common));
  SourceFile file;
  Strings declared;
  for (const Field& field : detected) {
    // DuckDB renames the second of "id" and "ID" to "ID_1", and would then find no such key.
    if (field.name.ends_with("_1")) {
      const std::string stem = field.name.substr(0, field.name.size() - 2);
      if (const Field* twin = find_named(detected, stem); twin != nullptr && twin->name != stem) {
        throw Error(std::format("the keys {} and {} differ only in case", twin->name, stem),
                    "spell them alike");
      }
    }
    SourceFile::Column column{field.name, field.type, std::format("c{}", declared.size())};
    if (!field.type.nested()) {
      column.type = {.kind = Kind::String};
      column.typing = SourceFile::Typing::MaybeTime;
      if (field.type.kind < Kind::Date) column.seems = field.type;
      if (field.type.kind == Kind::Decimal) column.seems = Type{.kind = Kind::Long};
    }
    declared.push_back(
        std::format("{}: {}", sql::text(field.name), sql::text(sql::type(column.type))));
    file.columns.push_back(std::move(column));
  }
  file.from = numbered_rows(std::format("read_json({}, columns = {{{}}})", common, join(declared)),
                            declared.size());
  return file;
}

}  // namespace

std::string numbered_rows(const std::string& reader, size_t width) {
  return std::format("(SELECT *, row_number() OVER () AS row_number FROM {} AS t({}))", reader,
                     sql::numbered("c", width));
}

SourceReader::SourceReader(Session& session, Report& report)
    : session_(session),
      report_(report),
      scratch_(session.engine().options().temp_directory / ("load-" + random_hex(12))) {}

SourceReader::~SourceReader() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

// The file itself where the engine reads it as it is, else a copy in UTF-8 with one kind of line
// end.
fs::path SourceReader::plain_text(const fs::path& path) {
  const std::string head = read_file(path, 0, kHeadBytes);
  if (trim(head).empty()) throw Error("the file is empty");
  const bool gzipped = head.starts_with("\x1F\x8B");
  const bool marked = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ||
                      head.starts_with("\xEF\xBB\xBF");
  if (!gzipped && !marked && !head.contains('\r') && !head.contains('\x1A')) return path;
  const std::string bytes = read_file(path);
  const std::string text = decode_text(gzipped ? gunzip(bytes) : bytes);
  const fs::path copy = scratch_ / random_hex(12);
  write_file(copy, std::string_view(text).substr(0, text.find_last_not_of('\x1A') + 1));
  return copy;
}

SourceFile SourceReader::open(const fs::path& path, const std::string& name) {
  const fs::path plain_name = same_name(path.extension().string(), ".gz") ? path.stem() : path;
  const std::string ending = lower(plain_name.extension().string());
  try {
    SourceFile file;
    if (ending == ".parquet" || ending == ".pq" || read_file(path, 0, 4) == "PAR1") {
      file = open_parquet(session_, path);
    } else if (ending == ".json" || ending == ".jsonl" || ending == ".ndjson") {
      const fs::path text = plain_text(path);
      try {
        file = open_json(session_, text);
      } catch (const Error& error) {
        if (ending != ".json" && error.code() == Exit::Failure) refuse_first_bad_line(text);
        throw;
      }
    } else if (ending == ".csv" || ending == ".tsv" || ending == ".tab" || ending == ".txt") {
      file = open_csv(session_, plain_text(path), name, report_);
    } else {
      throw Error("its ending names no format that load reads",
                  "use .csv, .tsv, .jsonl, .json or .parquet");
    }
    file.name = name;
    return file;
  } catch (const Error& error) {
    throw error.at(name);
  }
}

}  // namespace reble
