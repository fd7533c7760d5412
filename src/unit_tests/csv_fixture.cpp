#include "unit_tests/csv_fixture.h"

#include <format>
#include <ranges>

// DuckDB's reader takes only files, and tells neither a row's line nor which values had quotes.
namespace reble {
namespace {

// Each row holds a copy of every name.
constexpr size_t kMaxColumnNameBytes = 255;
constexpr std::string_view kSeparators = ",;\t|";

// The first of them that the header has outside quotes.
char separator_of(std::string_view text) {
  text = trim(text, " \n");
  const std::string bare =
      join(split(text.substr(0, text.find('\n')), '"') | std::views::stride(2), "");
  const auto* found =
      std::ranges::find_if(kSeparators, [&](char c) { return trim(bare).contains(c); });
  return found == kSeparators.end() ? ',' : *found;
}

class CsvLines {
 public:
  CsvLines(std::string_view text, const std::string& file, int line)
      : rest_(text), file_(file), line_(line), separator_(separator_of(text)) {}

  // The next row that is not blank. Empty at the end.
  std::vector<WrittenValue> next() {
    const std::string_view blanks = separator_ == '\t' ? " " : " \t";
    while (!rest_.empty() && trim(rest_.substr(0, rest_.find('\n')), blanks).empty()) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
      ++line_;
    }
    std::vector<WrittenValue> row;
    if (rest_.empty()) return row;
    const std::string place = std::format("{}:{}", file_, line_);
    do {
      row.push_back(value(place));
    } while (take(separator_));
    if (!take('\n') && !rest_.empty())
      throw Error(std::format("{}: text follows a closing quote", place),
                  "separate values as the header does, and write a quote within quotes twice");
    ++line_;
    return row;
  }

 private:
  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  WrittenValue value(const std::string& place) {
    const std::string_view plain =
        rest_.substr(0, rest_.find_first_of(std::string{separator_, '\n'}));
    if (!trim(plain, " ").starts_with('"')) {
      rest_.remove_prefix(plain.size());
      return {plain, place};
    }
    skip_spaces();
    take('"');
    std::string text;
    for (;; text += '"') {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos)
        throw Error(std::format("{}: a quote is never closed", place));
      text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (!take('"')) break;
    }
    skip_spaces();
    line_ += static_cast<int>(std::ranges::count(text, '\n'));
    return {text, place, true};
  }

  std::string_view rest_;
  const std::string& file_;
  int line_;
  char separator_;
};

}  // namespace

void read_csv_fixture(std::string_view text, const std::string& file, int line, Fixture& fixture) {
  CsvLines lines(text, file, line);
  // Where the header is laid out with spaces, so are the rows.
  bool is_padded = false;
  WrittenValues titles;
  for (const WrittenValue& title : lines.next()) {
    const std::string written = title.value;
    const std::string name(title.is_quoted ? written : trim(written));
    is_padded |= name != written;
    if (!title.is_quoted && name.find_first_of(kSeparators) != std::string::npos)
      throw Error(std::format("{}: the header has more than one kind of separator", title.place),
                  "separate the values of every row with commas");
    if (name.size() > kMaxColumnNameBytes)
      throw Error(
          std::format("{}: a column's name has over {} bytes", title.place, kMaxColumnNameBytes));
    titles.emplace_back(name, title);
    if (!name.empty()) fixture.header.emplace_back(name, title);
  }
  if (fixture.header.empty())
    throw Error(std::format("{}:{}: the CSV has no header", file, line),
                "start it with the names of the columns");
  for (auto values = lines.next(); !values.empty(); values = lines.next()) {
    if (values.size() != titles.size())
      throw Error(std::format("{}: the row has {}, and the header has {}", values[0].place,
                              counted(std::ssize(values), "value"), titles.size()),
                  "start with the names of the columns, and put quotes around a value that has a "
                  "separator in it");
    if (fixture.rows.size() > kMaxFixtureRows) return;  // The caller refuses so many.
    WrittenValues& row = fixture.rows.emplace_back();
    for (const auto& [column, value] : std::views::zip(titles, values)) {
      if (!value.is_quoted && is_padded) value.value = trim(value.value.get<std::string>());
      if (!value.is_quoted && value.value.is_string() &&
          value.value.get_ref<const std::string&>().empty())
        value.value = nullptr;
      if (column.first.empty()) {
        // A spreadsheet's spare column.
        if (value.value.is_null() || value.value.get<std::string>().empty()) continue;
        throw Error(std::format("{}: a column has no name", column.second.place),
                    "name it, and remove any title above the names");
      }
      // Many programs put every value in quotes, so here they do not mark text.
      value.is_quoted = false;
      row.emplace_back(column.first, std::move(value));
    }
  }
}

}  // namespace reble
