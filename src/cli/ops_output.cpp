#include "cli/ops_output.h"

#include <format>

#include "base/unicode.h"
#include "cli/render.h"

namespace reble {
namespace {

constexpr size_t kRuleWidth = 72;
constexpr size_t kErrorWidth = 80;

std::string named(const Json& revision) {
  return std::format("{} - {}", shown(revision.at("version")),
                     revision.at("description").is_null() ? "" : shown(revision.at("description")));
}

std::string title(std::string_view name, const Json& data) {
  return std::format("\nMigration {}  (namespace: {})\n{}\n", name, shown(data.at("namespace")),
                     std::string(kRuleWidth, '='));
}

std::string status(const Json& data) {
  std::string text = title("Status", data);
  const Json& revisions = data.at("revisions");
  if (std::ranges::all_of(revisions,
                          [](const Json& revision) { return revision.at("file").is_null(); }))
    text += std::format("  (no migration files found in {})\n", shown(data.at("folder")));
  for (const Json& revision : revisions) {
    text += std::format("  [{:<11}] {}",
                        revision.at("status") == "failed" ? "FAILED" : shown(revision.at("status")),
                        named(revision));
    if (!revision.at("applied_at").is_null())
      text += std::format("  ({})", shown(revision.at("applied_at")));
    text += revision.at("file").is_null() ? " (migration file missing)\n" : "\n";
  }
  return text + "\n";
}

std::string history(const Json& data) {
  const Json& rows = data.at("history");
  if (rows.empty())
    return std::format("\n  (no migration history for namespace '{}')\n\n",
                       shown(data.at("namespace")));
  const Json heading = {{"version", "VERSION"},
                        {"status", "STATUS"},
                        {"applied_at", "APPLIED AT"},
                        {"description", "DESCRIPTION"}};
  const auto width = [&](const char* key) {
    size_t widest = shown(heading.at(key)).size();
    for (const Json& row : rows) widest = std::max(widest, shown(row.at(key)).size());
    return widest;
  };
  const std::array widths{width("version"), width("status"), width("applied_at")};
  const auto line = [&](const Json& row) {
    return std::format("  {:<{}} {:<{}} {:<{}} {}", shown(row.at("version")), widths[0],
                       shown(row.at("status")), widths[1], shown(row.at("applied_at")), widths[2],
                       row.at("description").is_null() ? "" : shown(row.at("description")));
  };
  std::string text =
      std::format("{}{}\n  {}\n", title("History", data), line(heading),
                  std::string(std::max(kRuleWidth - 2, line(heading).size()) - 2, '-'));
  for (const Json& row : rows) {
    text += line(row) + "\n";
    const std::string error =
        join(split_list(optional_member<std::string>(row, "error").value_or(""), " \t\r\n"), " ");
    if (!error.empty())
      text += std::format("{}ERROR: {}\n", std::string(widths[0] + 3, ' '),
                          printable(utf8_prefix(error, kErrorWidth)));
  }
  return text + "\n";
}

std::string plan(const Reply& reply) {
  const Json& revisions = reply.data.at("revisions");
  const std::string space = shown(reply.data.at("namespace"));
  const bool forward = reply.command == "schema plan";
  std::string text = title("Plan", reply.data);
  if (revisions.empty())
    return text + (forward ? std::format("  All migrations are up to date for [{}].\n\n", space)
                           : "  Nothing to roll back.\n\n");
  for (const Json& revision : revisions)
    text += std::format("  [{}] {}\n{}", forward ? "pending" : "undo", named(revision),
                        render_preview(revision, "      ", {}));
  if (!reply.errors.empty()) return text + "\n";
  return text + std::format("\n  {} migration(s) would be {} [{}].\n\n", revisions.size(),
                            forward ? "applied to" : "rolled back from", space);
}

std::string summary(const Reply& reply, const char* key, std::string_view nothing,
                    std::string_view verb, std::string_view preposition) {
  const std::string space = shown(reply.data.at("namespace"));
  if (!reply.errors.empty()) return {};
  if (reply.data.at(key).empty()) return std::format("  [{}] {}\n", space, nothing);
  return std::format("\n  Done. {} {} migration(s) {} [{}].\n", verb, reply.data.at(key).size(),
                     preposition, space);
}

std::string revision(const Json& data) {
  std::string text = std::format("Created {}\n", shown(data.at("file")));
  for (const Json& change : data.at("changes"))
    text += "  " + printable(split(change.at("statement").get<std::string>(), '\n').front()) + "\n";
  return data.at("changes") == Json::array() ? text + "  No differences were found.\n" : text;
}

}  // namespace

std::string ops_event_text(std::string_view event, const Json& fields) {
  const bool forward = member(fields, "direction") == "upgrade";
  if (event == "revision.begin")
    return std::format("  {} {} ...\n", forward ? "Applying" : "Rolling back", named(fields));
  if (event == "revision.end")
    return std::format("  [ok] {} {}.\n", shown(fields.at("version")),
                       forward ? "applied" : "rolled back");
  if (event == "copy.progress")
    return std::format("  {} of {}\n", with_commas(fields.at("rows_done")),
                       counted(fields.at("rows"), "row"));
  return event == "lease.wait" ? std::format("  Waiting for {} ...\n", shown(fields.at("holder")))
                               : "";
}

std::string ops_reply_text(const Reply& reply) {
  const Json& data = reply.data;
  if (data.empty()) return {};
  if (reply.command == "copy") return render_copy(data, {});
  if (reply.command == "maintain policies") return render_upkeep(reply, {});
  if (data.contains("dry_run")) return plan(reply);
  if (reply.command == "schema status") return status(data);
  if (reply.command == "schema history") return history(data);
  if (reply.command == "schema revision") return revision(data);
  if (reply.command == "schema migrate")
    return summary(reply, "applied", "All migrations are up to date.", "Applied", "to");
  if (reply.command == "schema rollback")
    return summary(reply, "rolled_back", "Nothing to roll back.", "Rolled back", "from");
  std::string text;
  if (reply.command == "init") {
    for (const Json& path : data.at("created")) text += std::format("  Created {}\n", shown(path));
    for (const Json& path : data.at("skipped")) text += std::format("  Kept {}\n", shown(path));
    return text + "\nNext: iceberg-ops revision -m \"create my first table\"\n";
  }
  if (reply.command != "schema stamp") return render_schema(reply, {});
  for (const Json& stamped : data.at("stamped"))
    text += std::format("  [ok] Stamped {}\n", named(stamped));
  return text + summary(reply, "stamped", "Nothing to stamp.", "Stamped", "for");
}

}  // namespace reble
