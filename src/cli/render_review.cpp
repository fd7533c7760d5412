#include <format>

#include "build/citation.h"
#include "cli/render.h"
#include "reports/findings.h"

namespace reble {
namespace {

Cell cell_or_blank(const Json& value, size_t length = 60) {
  Cell cell = value.is_null() ? Cell() : cell_of(value);
  cell.text = shortened(cell.text, length);
  return cell;
}

// "2031-03-09 07:05"
Cell minute_of(const Json& time) { return {replace_all(shown(time).substr(0, 16), "T", " ")}; }

Cell start_of(const Json& hash) { return {hash.is_null() ? "" : shown(hash).substr(0, 8)}; }

Cell short_commit(const Json& commit) {
  return {start_of(commit).text + std::string(shown(commit).ends_with(kDirty) ? kDirty : "")};
}

std::string promote_table(const Json& promotes, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const Json& promote : promotes) {
    Strings parts;
    if (!promote.at("tables").empty())
      parts.push_back(promote.at("tables").size() > 3
                          ? counted(static_cast<int64_t>(promote.at("tables").size()), "table")
                          : shown_list(promote.at("tables")));
    for (const Json& table : member(promote, "retired")) parts.push_back("retired " + shown(table));
    for (const Json& move : member(promote, "renamed"))
      parts.push_back("renamed to " + shown(move.at("to")));
    if (!promote.at("migrations").empty())
      parts.push_back("migration " + shown_list(promote.at("migrations")));
    rows.push_back({cell_or_blank(promote.at("id")),
                    minute_of(promote.at("at")),
                    cell_or_blank(promote.at("changeset")),
                    cell_or_blank(promote.at("author")),
                    short_commit(promote.at("commit")),
                    cell_or_blank(promote.at("status")),
                    {join(parts, "; ")}});
  }
  return rows.empty() ? "no promotes\n"
                      : aligned_table({"promote", "at (UTC)", "change-set", "author", "commit",
                                       "status", "published"},
                                      rows, style);
}

std::string load_table(const Json& loads, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const Json& load : loads) {
    const Json& files = load.at("files");
    rows.push_back(
        {cell_or_blank(load.at("id")), minute_of(load.at("at")), cell_or_blank(load.at("table")),
         cell_or_blank(load.at("mode")), cell_or_blank(load.at("rows")),
         cell_or_blank(load.at("author")), cell_or_blank(load.at("status")),
         files.size() == 1 ? cell_or_blank(files[0]) : Cell{counted(std::ssize(files), "file")}});
  }
  if (rows.empty()) return {};
  return "\n" +
         aligned_table({"load", "at (UTC)", "table", "mode", "rows", "author", "status", "from"},
                       rows, style);
}

std::string state_table(const Json& states, bool with_sql, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  std::string texts;
  std::set<Json> printed;
  for (const Json& state : states) {
    rows.push_back({cell_or_blank(state.at("snapshot")), minute_of(state.at("at")),
                    cell_or_blank(state.at("operation")), cell_or_blank(state.at("rows")),
                    cell_or_blank(state.at("changeset")), cell_or_blank(state.at("author")),
                    short_commit(state.at("commit")),
                    start_of(state.at(state.at("load").is_null() ? "promote" : "load")),
                    start_of(state.at("ast_hash"))});
    if (with_sql && !state.at("sql").is_null() && printed.insert(state.at("ast_hash")).second)
      texts += std::format("\n{}\n{}\n", style.bold("sql " + start_of(state.at("ast_hash")).text),
                           printable(trim(state.at("sql").get<std::string>()), "\n\t"));
  }
  return rows.empty()
             ? "it has no snapshots\n"
             : aligned_table({"snapshot", "at (UTC)", "operation", "rows", "change-set", "author",
                              "commit", states[0].at("load").is_null() ? "promote" : "load", "sql"},
                             rows, style) +
                   texts;
}

}  // namespace

std::string render_departures(const Json& data, bool is_done, const Style& style) {
  std::string text;
  for (const Json& table : member(data, "retired"))
    text +=
        std::format("{}: {}\n", shown(table), style.yellow(is_done ? "retired" : "to be retired"));
  for (const Json& move : member(data, "renamed"))
    text += std::format("{}: {} to {}\n", shown(move.at("from")),
                        style.yellow(is_done ? "renamed" : "to be renamed"), shown(move.at("to")));
  return text;
}

std::string render_migrations(const Json& data, std::string_view verb, const Style& style) {
  const Json& migrations = member(data, "migrations");
  std::string text;
  for (const Json& revision : member(migrations, "revisions"))
    text += std::format("{} - {}: {}\n", shown(revision.at("version")),
                        shown(revision.at("description")), style.green(std::string(verb)));
  for (const Json& table : member(migrations, "tables")) {
    for (const Json& change : table.at("changes"))
      text += std::format("  {}: {}\n", style.bold(shown(table.at("table"))),
                          style.yellow(shown(change)));
  }
  return text;
}

std::string render_checks(const Json& data, bool in_full, bool with_blocking_rows,
                          const Style& style) {
  const Json& checks = member(data, "checks");
  std::string text;
  for (const Json& check : checks) {
    const std::string status = shown(check.at("status"));
    if (status == "passed" && !in_full) continue;
    const std::string failure = status == "warning" ? style.yellow(status) : style.red(status);
    text += std::format(
        "{}{}: {}{}\n", check.at("model").is_null() ? "" : shown(check.at("model")) + " ",
        shown(check.at("check")), status == "passed" ? style.green(status) : failure,
        check.at("failing_rows") == 0
            ? ""
            : std::format(" ({})", counted(check.at("failing_rows"), "row")));
    if (status != "warning" && !with_blocking_rows) continue;
    for (const Json& row : check.at("samples"))
      text += style.dim("  " + shortened(shown(row), 200)) + "\n";
  }
  if (checks.empty() && !in_full) return text;
  return text + std::format("checks: {}\n",
                            Totals({{"tables", Json::array()}, {"checks", checks}}).of_checks());
}

std::string render_log(const Json& data, bool with_sql, const Style& style) {
  return data.contains("promotes")
             ? promote_table(data.at("promotes"), style) + load_table(data.at("loads"), style)
             : state_table(data.at("states"), with_sql, style);
}

std::string render_revert(const Json& data, const Style& style) {
  const bool is_plan = data.at("dry_run");
  std::string text;
  for (const auto& [table, result] : data.at("results").items())
    text += std::format("{}: {}{}\n", printable(table), is_plan ? "would be " : "",
                        style.green(shown(result.at("status"))));
  for (const Json& version : data.at("rolled_back"))
    text += std::format("{}: {}{}\n", shown(version), is_plan ? "would be " : "",
                        style.green("rolled back"));
  if (text.empty()) return "nothing to revert\n";
  if (data.contains("load"))
    return text + std::format("{} the load {}\n", is_plan ? "would revert" : "reverted",
                              shown(data.at("load")));
  return text + std::format("{} the promote {} of change-set {}; the files are as you left them\n",
                            is_plan ? "would revert" : "reverted", shown(data.at("promote")),
                            shown(data.at("changeset")));
}

}  // namespace reble
