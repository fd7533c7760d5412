#include "unit_tests/csv_fixture.h"

#include <format>
#include <ranges>

// DuckDB's reader takes only files, and tells neither a row's line nor which values had quotes.
namespace reble {
namespace {

class CsvLines {
 public:
  CsvLines(std::string_view text, const std::string& file, int line)
      : rest_(text), file_(file), line_(line) {}

  // The next row that is not blank. Empty at the end.
  std::vector<WrittenValue> next() {
    while (!rest_.empty() && trim(rest_.substr(0, rest_.find('\n'))).empty()) {
      rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
      ++line_;
    }
    std::vector<WrittenValue> row;
    if (rest_.empty()) return row;
    const std::string place = std::format("{}:{}", file_, line_);
    do {
      row.push_back(value(place));
    } while (take(','));
    if (!take('\n') && !rest_.empty())
      throw Error(std::format("{}: text follows a closing quote", place),
                  "separate values with commas, and write a quote within quotes twice");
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
    const std::string_view plain = rest_.substr(0, rest_.find_first_of(",\n"));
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
};

}  // namespace

void read_csv_fixture(std::string_view text, const std::string& file, int line, Fixture& fixture) {
  CsvLines lines(text, file, line);
  // Where the header is laid out with spaces, so are the rows.
  bool is_padded = false;
  for (const WrittenValue& title : lines.next()) {
    const std::string written = title.value;
    const std::string name(title.is_quoted ? written : trim(written));
    is_padded |= name != written;
    if (!title.is_quoted && name.find_first_of(";\t|") != std::string::npos)
      throw Error(std::format("{}: the header is not separated by commas", title.place),
                  "separate the values of every row with commas");
    if (name.empty()) throw Error(std::format("{}: a column has no name", title.place));
    fixture.header.emplace_back(name, title);
  }
  if (fixture.header.empty())
    throw Error(std::format("{}:{}: the CSV has no header", file, line),
                "start it with the names of the columns");
  for (auto values = lines.next(); !values.empty(); values = lines.next()) {
    if (values.size() != fixture.header.size())
      throw Error(std::format("{}: the row has {}, and the header has {}", values[0].place,
                              counted(std::ssize(values), "value"), fixture.header.size()),
                  "put quotes around a value that has a comma in it");
    WrittenValues& row = fixture.rows.emplace_back();
    for (const auto& [column, value] : std::views::zip(fixture.header, values)) {
      if (!value.is_quoted && is_padded) value.value = trim(value.value.get<std::string>());
      if (!value.is_quoted && value.value.is_string() &&
          value.value.get_ref<const std::string&>().empty())
        value.value = nullptr;
      // Many programs put every value in quotes, so here they do not mark text.
      value.is_quoted = false;
      row.emplace_back(column.first, std::move(value));
    }
  }
}

}  // namespace reble
