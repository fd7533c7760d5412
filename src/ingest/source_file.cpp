#include "ingest/source_file.h"

#include <cstdlib>
#include <format>

#include "base/error.h"
#include "base/ids.h"
#include "base/unicode.h"
#include "engine/duckdb/sql_text.h"
#include "iceberg/compression.h"
#include "ingest/csv.h"

namespace reble {
namespace {

constexpr int64_t kHeadBytes = 1 << 20;

SourceFile open_parquet(DuckDbSession& session, const fs::path& path) {
  const std::string reader =
      std::format("read_parquet({}, hive_partitioning = false)", sql::path(path.string()));
  SourceFile file;
  for (const Field& column : session.describe("FROM " + reader)) {
    file.columns.push_back({column.name, column.type, std::format("c{}", file.columns.size())});
  }
  file.from = std::format("{} AS t({})", reader, sql::numbered("c", file.columns.size()));
  return file;
}

// The file's text in UTF-8, unless the engine reads the file as it is.
std::optional<std::string> converted_text(const fs::path& path) {
  const std::string head = read_file(path, 0, kHeadBytes);
  if (trim(head).empty()) throw Error("the file is empty");
  const bool gzipped = head.starts_with("\x1F\x8B");
  const bool marked = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF") ||
                      head.starts_with("\xEF\xBB\xBF");
  if (!gzipped && !marked && !head.contains('\r') && !head.contains('\x1A')) return std::nullopt;
  std::string text = read_file(path);
  if (gzipped) text = gunzip(text);
  text = to_utf8(text);
  text.resize(text.find_last_not_of('\x1A') + 1);
  return text;
}

}  // namespace

const Field* counterpart(const Type& from, const Field& field, const Type& to) {
  return from.kind == Kind::Struct && to.kind == Kind::Map ? &to.fields[1]
                                                           : find_named(to.fields, field.name);
}

std::string numbered_rows(const std::string& from) {
  return std::format("(SELECT *, row_number() OVER () AS row_number FROM {})", from);
}

SourceReader::SourceReader(DuckDbSession& session, const Fields& table_columns,
                           CsvOptions csv_options, Report& report)
    : session_(session),
      table_columns_(table_columns),
      csv_options_(csv_options),
      report_(report) {}

SourceReader::~SourceReader() {
  std::error_code ignored;
  for (const fs::path& copy : copies_) fs::remove_all(copy, ignored);
}

fs::path SourceReader::scratch_copy(std::string_view text) {
  const std::string name = "reble-load-" + random_hex(12);
  fs::path copy = session_.engine().options().temp_directory / name;
  try {
    write_file(copy, text);
  } catch (const Error&) {
    // A read-only project can load too.
    std::error_code problem;
    std::string folder = fs::temp_directory_path(problem) / "reble-XXXXXX";
    if (problem || mkdtemp(folder.data()) == nullptr) throw;
    copy = copies_.emplace_back(folder) / name;
    write_file(copy, text);
  }
  return copies_.emplace_back(copy);
}

SourceFile SourceReader::open_separated(const fs::path& path, const std::string& name,
                                        bool is_kept_by_hand) {
  std::optional<std::string> text = converted_text(path);
  const fs::path head = text ? scratch_copy(decode_text(utf8_prefix(*text, 2 * kHeadBytes))) : path;
  const CsvLayout layout =
      find_csv_layout(session_, head, name, table_columns_, csv_options_, report_);
  const auto open_as = [&](const fs::path& plain) {
    return open_csv(session_, plain, name, layout, csv_options_, report_);
  };
  const bool trims_values = layout.is_padded && is_kept_by_hand;
  if (layout.is_padded && !is_kept_by_hand)
    report_.warn(
        std::format("{}: a space follows each separator of the header, and text keeps "
                    "such spaces; a model can trim them",
                    name));
  if (!text && trims_values) text = read_file(path);
  if (!text) {
    try {
      return open_as(path);
    } catch (const UnreadableCsv&) {
      text = read_file(path);  // The engine stops at a line of spaces, and at a late CR.
    }
  }
  const fs::path plain = scratch_copy(csv_with_line_feeds(*text, layout, trims_values));
  text.reset();
  return open_as(plain);
}

SourceFile SourceReader::open_text(std::string_view text, const std::string& name) {
  return open_separated(scratch_copy(text), name, true);
}

SourceFile SourceReader::open(const fs::path& path, const std::string& name) {
  const fs::path plain_name = same_name(path.extension().string(), ".gz") ? path.stem() : path;
  const std::string ending = lower(plain_name.extension().string());
  try {
    SourceFile file;
    if (ending == ".parquet" || ending == ".pq" || read_file(path, 0, 4) == "PAR1") {
      file = open_parquet(session_, path);
    } else if (ending == ".json" || ending == ".jsonl" || ending == ".ndjson") {
      const fs::path plain =
          converted_text(path)
              .transform([&](const auto& text) { return scratch_copy(decode_text(text)); })
              .value_or(path);
      file = open_json(session_, plain, ending != ".json", table_columns_,
                       [this](std::string_view text) { return scratch_copy(text); });
    } else if (ending == ".csv" || ending == ".tsv" || ending == ".tab" || ending == ".txt") {
      file = open_separated(path, name, false);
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
