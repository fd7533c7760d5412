#include <format>

#include "cli/render.h"

namespace reble {
namespace {

// In quotes where it could pass for another value.
Cell exact_cell(const Json& value) {
  if (!value.is_string()) return cell_of(value);
  const std::string text = value;
  const bool is_clear =
      !text.empty() && trim(text, " \"") == text && text != "NULL" && printable(text) == text;
  return is_clear ? cell_of(value) : Cell{printable(dump_json(value))};
}

std::string row_diff(const Json& test, const Style& style) {
  // In the order of their values, so that a row and its wrong twin are neighbours.
  std::multimap<Json, bool> is_missing;
  for (const Json& row : test.at("missing")) is_missing.emplace(row, true);
  for (const Json& row : test.at("unexpected")) is_missing.emplace(row, false);
  Strings heading{""};
  for (const auto& entry : is_missing.begin()->first.items()) heading.push_back(entry.key());
  std::vector<std::vector<Cell>> rows;
  for (const auto& [row, missing] : is_missing) {
    std::vector<Cell>& cells = rows.emplace_back();
    cells.push_back({missing ? style.red("- expected") : style.green("+ actual")});
    for (const Json& value : row) cells.push_back(exact_cell(value));
  }
  const int64_t more = test.at("missing_rows").get<int64_t>() +
                       test.at("unexpected_rows").get<int64_t>() - std::ssize(rows);
  return aligned_table(heading, rows, style, "  ") +
         (more > 0 ? std::format("  and {}\n", counted(more, "more row")) : "");
}

}  // namespace

std::string render_tests(const Json& data, const Style& style) {
  if (data.contains("recorded")) {
    Strings given;
    for (const auto& [input, rows] : data.at("given_rows").items())
      given.push_back(std::format("{} of {}", counted(rows, "row"), printable(input)));
    return std::format("wrote {}: {} give {}\n", shown(data.at("recorded")),
                       given.empty() ? "no inputs" : join(given),
                       counted(data.at("expected_rows"), "row"));
  }
  std::string text;
  std::map<std::string, int64_t> counts;
  for (const Json& test : data.at("tests")) {
    const std::string status = test.at("status");
    ++counts[status];
    const std::string outcome = status == "skipped" ? style.dim(status) : style.red(status);
    text +=
        std::format("{}{}: {}\n", test.at("model").is_null() ? "" : shown(test.at("model")) + " ",
                    shown(test.at("name")), status == "passed" ? style.green(status) : outcome);
    if (status == "failed") text += row_diff(test, style);
    if (status == "error")
      text += "  " +
              replace_all(printable(test.at("error").get<std::string>(), "\n"), "\n", "\n  ") +
              "\n";
  }
  Strings totals;
  if (const int64_t failed = counts["failed"] + counts["error"]; failed > 0)
    totals.push_back(with_commas(failed) + " failed");
  if (counts["skipped"] > 0) totals.push_back(with_commas(counts["skipped"]) + " skipped");
  totals.push_back(with_commas(counts["passed"]) + " passed");
  return text + std::format("tests: {}\n", data.at("tests").empty()
                                               ? "none; reble test --record MODEL drafts one"
                                               : join(totals));
}

}  // namespace reble
