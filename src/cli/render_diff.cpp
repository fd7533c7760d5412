#include <format>

#include "base/unicode.h"
#include "cli/render.h"

namespace reble {
namespace {

constexpr size_t kCellLength = 40;

Cell short_cell(const Json& value) {
  Cell cell = cell_of(value);
  if (utf8_prefix(cell.text, kCellLength) != cell.text)
    cell.text = std::format("{}…", utf8_prefix(cell.text, kCellLength - 1));
  return cell;
}

std::string schema_lines(const Json& delta, const Style& style) {
  std::string text;
  if (!delta.at("added").empty())
    text += std::format("  columns added: {}\n", style.green(shown_list(delta.at("added"))));
  if (!delta.at("removed").empty())
    text += std::format("  columns removed: {}\n", style.red(shown_list(delta.at("removed"))));
  if (!delta.at("moved").empty())
    text += std::format("  columns moved: {}\n", shown_list(delta.at("moved")));
  for (const auto& [before, after] : delta.at("renamed").items())
    text += std::format("  column renamed: {} -> {}\n", printable(before), shown(after));
  for (const auto& [column, types] : delta.at("types").items()) {
    text += std::format("  column retyped: {} {} -> {}\n", printable(column),
                        shown(types.at("before")), style.yellow(shown(types.at("after"))));
  }
  return text;
}

class SampleTable {
 public:
  SampleTable(const Json& diff, size_t limit, const Style& style)
      : diff_(diff), limit_(limit), style_(style) {
    for (const char* kind : {"changed", "added", "removed"}) {
      if (samples(kind).empty()) continue;
      for (const auto& entry : samples(kind).front().items()) {
        const auto same = [&](const std::string& column) { return same_name(column, entry.key()); };
        if (std::ranges::none_of(columns_, same)) columns_.push_back(entry.key());
      }
    }
  }

  std::string render() {
    for (size_t i = 0; i < shown_count("changed"); ++i)
      add_changed(samples("changed")[i], diff_.at("changed_from")[i]);
    for (size_t i = 0; i < shown_count("added"); ++i)
      add_whole(samples("added")[i], "+", &Style::green);
    for (size_t i = 0; i < shown_count("removed"); ++i)
      add_whole(samples("removed")[i], "-", &Style::red);
    if (rows_.empty()) return {};
    Strings heading = columns_;
    heading.insert(heading.begin(), "");
    int64_t more = -std::ssize(rows_);
    for (const char* kind : {"changed", "added", "removed"}) more += diff_.at(kind).get<int64_t>();
    return aligned_table(heading, rows_, style_, "  ") +
           (more > 0 ? style_.dim(std::format("  and {} more", with_commas(more))) + "\n" : "");
  }

 private:
  [[nodiscard]] const Json& samples(const char* kind) const { return diff_.at("samples").at(kind); }
  [[nodiscard]] size_t shown_count(const char* kind) const {
    return std::min(limit_, samples(kind).size());
  }

  // Blank where this side has no such column.
  static Cell cell(const Json& row, const std::string& column) {
    for (const auto& [name, value] : row.items()) {
      if (same_name(name, column)) return short_cell(value);
    }
    return {};
  }

  void add_whole(const Json& row, const std::string& mark,
                 std::string (Style::*paint)(const std::string&) const) {
    auto& cells = rows_.emplace_back(std::vector<Cell>{{(style_.*paint)(mark)}});
    for (const std::string& column : columns_) {
      cells.push_back(cell(row, column));
      cells.back().text = (style_.*paint)(cells.back().text);
    }
  }

  void add_changed(const Json& row, const Json& earlier) {
    auto& cells = rows_.emplace_back(std::vector<Cell>{{style_.yellow("~")}});
    for (const std::string& column : columns_) {
      cells.push_back(cell(row, column));
      if (!std::ranges::contains(earlier.at("columns"), Json(column))) continue;
      cells.back().text =
          std::format("{} -> {}", style_.red(cell(earlier.at("before"), column).text),
                      style_.green(cells.back().text));
    }
  }

  const Json& diff_;
  size_t limit_;
  const Style& style_;
  Strings columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace

std::string render_table_diff(const Json& diff, size_t rows, bool schema_only, const Style& style) {
  const std::string table = style.bold(shown(diff.at("table")));
  const std::string schema = schema_lines(diff.at("schema_delta"), style);
  if (schema_only)
    return std::format("{}:{}\n{}", table, schema.empty() ? " same columns" : "", schema);
  const auto count = [&](const char* key) { return diff.at(key).get<int64_t>(); };
  std::string text = std::format("{}: {} {} {} ({} unchanged)\n{}", table,
                                 style.green(std::format("+{}", count("added"))),
                                 style.red(std::format("-{}", count("removed"))),
                                 style.yellow(std::format("~{}", count("changed"))),
                                 count("rows_after") - count("added") - count("changed"), schema);
  Strings changed;
  for (const auto& [column, number] : diff.at("columns_changed").items())
    changed.push_back(std::format("{} in {}", printable(column), counted(number, "row")));
  if (!changed.empty()) text += std::format("  changed: {}\n", join(changed));
  if (!diff.at("warning").is_null())
    text += style.dim("  note: " + shown(diff.at("warning"))) + "\n";
  return text + SampleTable(diff, rows, style).render();
}

}  // namespace reble
