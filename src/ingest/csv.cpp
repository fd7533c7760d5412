#include "ingest/csv.h"

#include <format>

#include "base/unicode.h"
#include "engine/duckdb/sql_text.h"
#include "engine/query_result.h"

namespace reble {
namespace {

constexpr size_t kShownCharacters = 200;

// What is true of some value of a column. These are the places in the list that `survey_of` gives.
enum Trait : uint8_t { HasValue, HasDecimalComma, HasCommaAfterGroups, HasDot, MayHoldRows };

// Whether a value in quotes could as well be the end of one row and the start of another, since
// many writers of tab-separated text take a quote for text.
std::string may_hold_rows(const CsvLayout& layout, size_t place) {
  if (layout.separator != '\t' || layout.names.size() == 1) return "false";
  return std::format(
      "CASE WHEN contains(c{0}, '\n') THEN len(split(split(c{0}, '\n')[1], '\t')) = {1} AND "
      "len(split(split(c{0}, '\n')[-1], '\t')) = {0} + 1 END",
      place, layout.names.size() - place);
}

std::string survey_of(const CsvLayout& layout, const CsvOptions& options, size_t place) {
  const auto with_comma = [&](std::string_view pattern) {
    return std::format("CASE WHEN contains(c{0}, ',') THEN regexp_matches(trim(c{0}), '{1}') END",
                       place, pattern);
  };
  Strings traits(MayHoldRows + 1, "false");
  if (layout.names[place].empty()) traits[HasValue] = std::format("trim(c{}) <> ''", place);
  if (layout.separator == ';') {
    // "1,5" is a decimal. "1,500" alone could be either, and stays text.
    traits[HasDecimalComma] = with_comma(R"(^[+-]?0,|\d{4},|,\d\d?$|,\d{4})");
    traits[HasCommaAfterGroups] = with_comma(R"(^[+-]?\d+(\.\d{3})+,\d+$)");
    traits[HasDot] = std::format("contains(c{}, '.')", place);
  }
  if (options.quotes == CsvOptions::Quotes::Unstated)
    traits[MayHoldRows] = may_hold_rows(layout, place);
  for (std::string& trait : traits) {
    if (trait != "false") trait = std::format("bool_or({})", trait);
  }
  return std::format("[{}]", join(traits));
}

using HasTrait = std::function<bool(size_t, Trait)>;

// For each column, whether its numbers are written with decimal commas.
std::vector<bool> comma_columns(DuckDbSession& session, const std::string& rows, size_t width,
                                const HasTrait& has) {
  const auto all_match = [&](Trait trait, std::string_view pattern) {
    Strings tests;
    for (size_t i = 0; i < width; ++i) {
      tests.push_back(
          has(i, trait)
              ? std::format("bool_and(regexp_full_match(nullif(trim(c{}), ''), '{}'))", i, pattern)
              : "false");
    }
    if (std::ranges::count(tests, "false") == std::ssize(tests)) return std::vector<bool>(width);
    return session.rows(std::format("SELECT {} FROM {}", join(tests), rows))[0]
        .get<std::vector<bool>>();
  };
  std::vector<bool> found = all_match(HasDecimalComma, R"([+-]?\d+(,\d+)?)");
  bool dots_group_digits = false;  // Where commas are decimal, "1.234" is over a thousand.
  for (size_t i = 0; i < width; ++i)
    dots_group_digits = dots_group_digits || found[i] || has(i, HasCommaAfterGroups);
  if (!dots_group_digits) return found;
  const std::vector<bool> grouped = all_match(HasDot, R"([+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+))");
  for (size_t i = 0; i < width; ++i) found[i] = found[i] || grouped[i];
  return found;
}

[[noreturn]] void refuse_stray_quote(DuckDbSession& session, const std::string& rows,
                                     const CsvLayout& layout, size_t place) {
  const Json first =
      session.rows(std::format("SELECT min(row_number) FROM {} WHERE {}", numbered_rows(rows),
                               may_hold_rows(layout, place)))[0];
  throw Error(std::format("column {}, row {}: a quote opens a value with tabs and line breaks, "
                          "which could as well be rows of their own",
                          layout.names[place], first[0].get<int64_t>()),
              "pass --quotes none if quotes are only text, or --quotes csv if they enclose values");
}

}  // namespace

// DuckDB's message goes on to list its own options, which are not ours. No field of the error has
// the line. Its table of rejects has, but holds about a kilobyte for each bad row, whatever
// `rejects_limit` and `memory_limit` say. Other words would only make our message longer.
std::string csv_problem(const Error& error) {
  std::string message = error.what();
  for (const char* advice : {"\nPossible ", "\n  file = ", "\n\nColumn ", "\nThe search space "})
    message.resize(std::min(message.find(advice), message.size()));
  Strings lines = split_list(message, "\n");
  for (std::string& line : lines) line.resize(utf8_prefix(line, kShownCharacters).size());
  return replace_all(join(lines, "; "), "CSV Error on Line: ", "line ");
}

std::string csv_with_line_feeds(std::string_view text, const CsvLayout& layout, bool trims_values) {
  const char separator = layout.separator;
  std::string rows;
  rows.reserve(text.size());
  bool quoted = false;
  bool may_open = true;  // At the start of a value, or after the first half of a doubled quote.
  for (size_t at = 0; at < text.size(); ++at) {
    if (!quoted && layout.names.size() > 1 && rows.ends_with('\n')) {
      const size_t word = text.find_first_not_of(separator == '\t' ? " " : " \t", at);
      if (word == std::string_view::npos) break;
      if (text[word] == '\r' || text[word] == '\n') at = word;
    }
    if (!quoted && text.substr(at, 2) == "\r\n") continue;
    const char c = !quoted && text[at] == '\r' ? '\n' : text[at];
    if (trims_values && !quoted) {
      if (c == ' ' && (rows.ends_with(separator) || rows.ends_with('\n'))) continue;
      if (c == separator || c == '\n') rows.resize(rows.find_last_not_of(' ') + 1);
    }
    if (c == '"' && layout.has_quotes && (quoted || may_open)) {
      may_open = std::exchange(quoted, !quoted);
    } else if (!quoted) {
      may_open = c == separator || c == '\n' || (may_open && c == ' ');
    }
    rows += c;
  }
  return rows;
}

SourceFile open_csv(DuckDbSession& session, const fs::path& path, const std::string& name,
                    const CsvLayout& layout, const CsvOptions& options, Report& report) {
  const size_t width = layout.names.size();
  Strings declared;
  Strings checks;
  for (size_t i = 0; i < width; ++i) {
    declared.push_back(std::format("'c{}': 'VARCHAR'", i));
    checks.push_back(survey_of(layout, options, i));
  }
  const std::string rows = std::format(
      "read_csv({}, auto_detect = false, header = true, skip = {}, delim = {}, {}, "
      "allow_quoted_nulls = false, hive_partitioning = false, columns = {{{}}})",
      sql::path(path.string()), layout.lines_before, sql::text({&layout.separator, 1}),
      quoting_sql(layout.has_quotes), join(declared));
  // Spreadsheets pad a table with such rows. Our export quotes its header when it means one.
  const bool skips_empty_rows = width > 1 && !options.keeps_empty_rows && !layout.is_header_quoted;
  Strings blank;
  for (size_t i = 0; skips_empty_rows && i < width; ++i)
    blank.push_back(is_blank_sql(std::format("c{}", i)));
  const std::string is_empty = blank.empty() ? "false" : join(blank, " AND ");
  Json found;
  try {
    found = session.rows(
        std::format("SELECT count(*) FILTER ({}), {} FROM {}", is_empty, join(checks), rows))[0];
  } catch (const Error& error) {
    if (error.code() != Exit::Failure) throw;
    throw UnreadableCsv(
        Error(csv_problem(error),
              "each row must be UTF-8 with as many values as the header, in under 2 MB; pass "
              "--header-line if that is another line, or --quotes none if quotes are only text"));
  }
  if (found[0] != 0) {
    report.warn(std::format("{}: passed over {} without a value; --keep-empty-rows loads such rows",
                            name, counted(found[0], "row")));
  }

  const auto has = [&](size_t column, Trait trait) { return found[column + 1][trait] == true; };
  const std::vector<bool> has_commas = comma_columns(session, rows, width, has);
  SourceFile file{.from = found[0] != 0 ? std::format("(FROM {} WHERE NOT ({}))", rows, is_empty)
                                        : rows};
  for (size_t i = 0; i < width; ++i) {
    if (has(i, MayHoldRows)) refuse_stray_quote(session, rows, layout, i);
    if (layout.names[i].empty()) {
      if (!has(i, HasValue)) continue;  // A spreadsheet's spare column.
      throw Error(std::format("line {}: column {} has no name", layout.lines_before + 1, i + 1),
                  "name it, or pass --header-line if the header is another line");
    }
    file.columns.push_back({.name = layout.names[i],
                            .type = {.kind = Kind::String},
                            .value = std::format("c{}", i),
                            .typing = has_commas[i] ? SourceFile::Typing::FromCommaText
                                                    : SourceFile::Typing::FromText});
  }
  return file;
}

}  // namespace reble
