#include <format>

#include "cli/render.h"

namespace reble {
namespace {

std::string heading(const Json& revision) {
  return std::format("{} - {}", shown(revision.at("version")), shown(revision.at("description")));
}

std::string table_of(const Json& objects, const Strings& keys, const Style& style) {
  std::vector<std::vector<Cell>> rows;
  for (const Json& object : objects) {
    auto& row = rows.emplace_back();
    for (const std::string& key : keys)
      row.push_back(object.at(key).is_null() ? Cell{key == "file" ? "(missing)" : ""}
                                             : cell_of(object.at(key)));
  }
  return aligned_table(keys, rows, style);
}

std::string plan(const Json& data, const Style& style) {
  std::string text;
  for (const Json& revision : data.at("revisions"))
    text += style.bold(heading(revision)) + "\n" + render_preview(revision, "  ", style);
  for (const Json& model : member(data, "breaks"))
    text += std::format("{} {}: {}\n", style.red("breaks"), shown(model.at("model")),
                        shown(model.at("error")));
  return text;
}

std::string history(const Json& rows, const Style& style) {
  if (rows.empty()) return "no history\n";
  std::string text = table_of(
      rows, {"version", "status", "applied_at", "author", "attempts", "description"}, style);
  for (const Json& row : rows) {
    if (!row.at("error").is_null())
      text += std::format("{} {}\n", style.red(shown(row.at("version")) + " failed:"),
                          shown(row.at("error")));
  }
  return text;
}

}  // namespace

std::string render_preview(const Json& revision, std::string_view indent, const Style& style) {
  std::string text;
  bool is_flagged = false;
  for (const Json& table : revision.at("tables")) {
    text += std::format("{}{}\n", indent, shown(table.at("table")));
    for (const Json& change : table.at("changes")) {
      is_flagged = is_flagged || change.at("irreversible") == true;
      text +=
          std::format("{}  {}{}{}\n", indent, shown(change.at("change")),
                      change.at("destructive") == true ? style.red("  [destructive]") : "",
                      change.at("irreversible") == true ? style.yellow("  [irreversible]") : "");
    }
  }
  std::string remark;
  if (revision.at("atomic") == false) {
    remark = "uses PyIceberg directly, so it is neither atomic nor previewable";
  } else if (revision.at("previewed") == false) {
    remark = "not previewed";
  } else if (revision.at("irreversible") == true && !is_flagged) {
    remark = "[irreversible] it is never undone";
  } else if (text.empty()) {
    remark = "changes nothing";
  }
  return remark.empty() ? text : std::format("{}{}{}\n", text, indent, style.yellow(remark));
}

std::string render_schema(const Reply& reply, const Style& style) {
  const Json& data = reply.data;
  const bool ok = reply.errors.empty();
  const auto next = [&](const std::string& command) {
    return ok ? style.dim("next: reble schema " + command) + "\n" : "";
  };
  const std::string verb = reply.command.substr(reply.command.find(' ') + 1);
  if (data.contains("dry_run")) {
    if (data.at("revisions").empty())
      return verb == "plan" ? "no revision is pending\n" : "nothing to roll back\n";
    if (!member(data, "breaks").empty() && verb == "plan")
      return plan(data, style) + style.dim("next: edit those models, then reble run on a branch") +
             "\n";
    return plan(data, style) + (verb == "plan" ? next("migrate") : "");
  }
  if (verb == "revision") {
    std::string text = std::format("wrote {}\n", shown(data.at("file")));
    for (const Json& change : data.at("changes"))
      text +=
          "  " +
          replace_all(printable(change.at("statement").get<std::string>(), "\n"), "\n", "\n  ") +
          "\n";
    if (data.at("changes") == Json::array()) text += "  no differences were found\n";
    return text + next(data.at("changes").is_null() ? "plan, once it is filled in" : "plan");
  }
  if (verb == "status") {
    const Json& revisions = data.at("revisions");
    if (revisions.empty()) return "no revisions\n" + next("revision -m MESSAGE");
    const bool has_pending = std::ranges::any_of(revisions, [](const Json& revision) {
      return revision.at("status") != "applied" && !revision.at("file").is_null();
    });
    return table_of(revisions, {"version", "status", "description", "applied_at", "file"}, style) +
           (has_pending ? next("plan") : "");
  }
  if (verb == "history") return history(data.at("history"), style);
  if (verb == "check") {
    return !ok ? ""
               : std::format("no problems in {} ({} pending) and {}\n",
                             counted(data.at("revisions"), "revision"), shown(data.at("pending")),
                             counted(data.at("contracts"), "contract"));
  }
  // Migrate and rollback have printed each revision as it ended.
  const auto done = std::next(data.begin());
  if (verb != "stamp" && !done->empty()) return {};
  std::string text = done->empty() && ok
                         ? std::format("nothing to {}\n", verb == "rollback" ? "roll back" : verb)
                         : "";
  for (const Json& revision : *done) text += std::format("{}: stamped\n", heading(revision));
  return text;
}

}  // namespace reble
