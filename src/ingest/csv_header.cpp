#include <format>
#include <ranges>

#include "engine/duckdb/database.h"
#include "engine/duckdb/sql_text.h"
#include "ingest/csv.h"

// DuckDB's sniffer says which line is the header, and is believed only if that loses no row. The
// header alone then decides how the file is split, since the sniffer would read a file with one
// short row as a single column.
namespace reble {
namespace {

constexpr size_t kHeaderBytes = 1 << 20;

Strings split_header(std::string_view text, char separator, bool has_quotes) {
  Strings names(1);
  bool quoted = false;
  for (size_t at = 0; at < text.size() && (quoted || text[at] != '\n'); ++at) {
    if (quoted && text.substr(at, 2) == "\"\"") {
      names.back() += text[++at];
    } else if (text[at] == '"' && has_quotes && (quoted || trim(names.back()).empty())) {
      quoted = !quoted;
    } else if (text[at] == separator && !quoted) {
      names.emplace_back();
    } else {
      names.back() += text[at];
    }
  }
  if (quoted)
    throw Error("a quote in the header is never closed", "pass --quotes none if it is only text");
  for (std::string& name : names) name = std::string(trim(name));
  return names;
}

size_t named_columns(const CsvLayout& layout) {
  return layout.names.size() - std::ranges::count(layout.names, "");
}

// The start of a file. Lines count from 0.
class CsvHead {
 public:
  struct Sniffed {
    size_t line = 0;
    bool is_header = false;
    bool has_typed_column = false;  // Only then do the rows differ in kind from a header.
  };

  CsvHead(DuckDbSession& session, const fs::path& path, const std::string& name, bool has_quotes)
      : session_(session),
        path_(path),
        text_(read_file(path, 0, kHeaderBytes)),
        tabs_first_(lower(name).contains(".tsv")),
        has_quotes_(has_quotes),
        separators_(tabs_first_ ? "\t,;|" : ",;\t|") {
    for (const auto line : std::views::split(text_, '\n')) lines_.emplace_back(line);
    first_ = next_with_value(0);
    if (first_ < lines_.size() && lines_[first_].size() == 5 &&
        same_name(lines_[first_].substr(0, 4), "sep=")) {  // As Excel writes it.
      separators_ = lines_[first_].substr(4);
      first_ = next_with_value(first_ + 1);
    }
  }
  CsvHead(const CsvHead&) = delete;
  CsvHead& operator=(const CsvHead&) = delete;

  [[nodiscard]] size_t first() const { return first_; }
  [[nodiscard]] bool is_empty(size_t line) const {
    return line >= lines_.size() || trim(lines_[line], " \t,;|").empty();
  }
  [[nodiscard]] size_t next_with_value(size_t line) const {
    while (line < lines_.size() && is_empty(line)) ++line;
    return line;
  }

  [[nodiscard]] CsvLayout with_header_at(size_t line) const {
    if (is_empty(line)) throw Error("the file has no header");
    const std::string_view rest =
        std::string_view(text_).substr(lines_[line].data() - text_.data());
    CsvLayout layout{.has_quotes = has_quotes_, .lines_before = line};
    for (const char separator : separators_) {
      if (Strings names = split_header(rest, separator, has_quotes_);
          names.size() > layout.names.size()) {
        layout.separator = separator;
        layout.names = std::move(names);
      }
      if (tabs_first_ && layout.names.size() > 1) break;
    }
    layout.is_header_quoted = rest.starts_with(
        join(layout.names | std::views::transform(sql::name), {&layout.separator, 1}));
    layout.is_padded = layout.names.size() > 1 &&
                       !replace_all(lines_[line], std::string{layout.separator, ' '}, "")
                            .contains(layout.separator);
    return layout;
  }

  // Empty for rows that fit no reading. Reading them then names the line.
  [[nodiscard]] std::optional<Sniffed> sniff(size_t from) const {
    if (is_empty(from)) return std::nullopt;
    // Told where to start, the sniffer looks no further.
    const bool is_start =
        std::ranges::all_of(lines_ | std::views::take(from), &std::string_view::empty);
    try {
      const Json found = session_.rows(std::format(
          "SELECT SkipRows, HasHeader, list_bool_or([c.type <> 'VARCHAR' FOR c IN Columns]) "
          "FROM sniff_csv({}, {}, comment = '', sample_size = 2048{})",
          sql::path(path_.string()), quoting_sql(has_quotes_),
          is_start ? "" : std::format(", skip = {}", from)))[0];
      return Sniffed{next_with_value(found[0]), found[1] == true, found[2] == true};
    } catch (const duck::SqlError&) {
      return std::nullopt;
    }
  }

 private:
  DuckDbSession& session_;
  const fs::path& path_;
  std::string text_;
  std::vector<std::string_view> lines_;
  bool tabs_first_;
  bool has_quotes_;
  std::string separators_;
  size_t first_ = 0;
};

// A title ends with an empty line. One line alone is no row in any reading, if it is too short for
// the header. Further lines could be the rows of a lone column, unless the header is certain.
bool has_only_a_title_above(const CsvHead& head, const CsvLayout& header, bool is_certain) {
  if (!head.is_empty(header.lines_before - 1)) return false;
  const bool is_one_line = head.next_with_value(head.first() + 1) == header.lines_before;
  const size_t most_values = is_one_line && is_certain ? named_columns(header) - 1 : 1;
  for (size_t line = head.first(); line < header.lines_before;
       line = head.next_with_value(line + 1)) {
    if (named_columns(head.with_header_at(line)) > most_values) return false;
  }
  return named_columns(header) > 1 && (is_one_line || is_certain);
}

Error doubt_about(size_t line) {
  return Error(
      std::format("line {} may be the header, or it and the lines above may be rows", line + 1),
      "pass --header-line with the number of the line that names the columns");
}

}  // namespace

std::string quoting_sql(bool has_quotes) {
  return std::format("quote = '{0}', escape = '{0}', strict_mode = true", has_quotes ? "\"" : "");
}

CsvLayout find_csv_layout(DuckDbSession& session, const fs::path& head_path,
                          const std::string& name, const Fields& table_columns,
                          const CsvOptions& options, Report& report) {
  const CsvHead head(session, head_path, name, options.quotes != CsvOptions::Quotes::None);
  if (const auto line = options.header_line) {
    if (head.is_empty(*line - 1))
      throw Error(std::format("line {} names no columns", *line), "correct --header-line");
    return head.with_header_at(*line - 1);
  }
  const auto fits_table = [&](const CsvLayout& layout) {
    return std::ranges::all_of(layout.names, [&](const std::string& column) {
      return column.empty() || find_named(table_columns, column) != nullptr;
    });
  };
  const size_t first = head.first();
  CsvLayout top = head.with_header_at(first);
  if (fits_table(top)) return top;

  const size_t next = head.next_with_value(first + 1);
  const auto from_top = head.sniff(first);
  // The sniffer takes a title for the header if a spreadsheet has padded it to the table's width.
  const bool may_be_padded = head.is_empty(first + 1) && (!from_top || from_top->line == first);
  const auto found = may_be_padded ? head.sniff(next) : from_top;
  if (found && found->is_header && found->line > first) {
    CsvLayout below = head.with_header_at(found->line);
    const bool is_certain = found->has_typed_column || fits_table(below);
    if (has_only_a_title_above(head, below, is_certain)) {
      report.warn(std::format("{}: the header is line {}, and what is above it is a title", name,
                              found->line + 1));
      return below;
    }
    if (is_certain || (!may_be_padded && head.is_empty(found->line - 1)))
      throw doubt_about(found->line);
  }
  // It would pass for one column, whatever is below.
  if (top.names.size() == 1 && !head.is_empty(next) && next > first + 1 &&
      head.with_header_at(next).names.size() > 1)
    throw doubt_about(next);
  if (from_top && from_top->line == first && !from_top->is_header) {
    throw Error(std::format("line {} looks like a row, and not like a header", first + 1),
                std::format("put a line of column names above it, or pass --header-line {} if "
                            "these are the names",
                            first + 1));
  }
  return top;
}

}  // namespace reble
