#include <format>

#include "cli/render.h"

namespace reble {
namespace {

constexpr size_t kOrphansShown = 20;

std::string size_text(const Json& bytes) {
  auto size = bytes.get<double>();
  size_t unit = 0;
  for (; size >= 1024 && unit < 4; ++unit) size /= 1024;
  return std::format("{:.{}f} {}", size, unit > 0 && size < 10 ? 1 : 0,
                     std::array{"B", "KB", "MB", "GB", "TB"}.at(unit));
}

std::string health_text(const Json& table, const Style& style) {
  std::string text = std::format(
      "{} in {} ({} small), {}, {}, {}\n", size_text(table.at("total_size_bytes")),
      counted(table.at("total_files"), "file"), with_commas(table.at("small_file_count")),
      counted(table.at("delete_file_count"), "delete file"),
      counted(table.at("manifest_count"), "manifest"),
      counted(table.at("snapshot_count"), "snapshot"));
  for (const Json& bin : table.at("file_sizes")) {
    const int64_t files = bin.at("files");
    const int64_t all = table.at("total_files");
    if (files > 0 && all > 1)
      text += std::format("  from {:>6} {:<20} {}\n", size_text(bin.at("from_bytes")),
                          std::string(((files * 20) + all - 1) / all, '#'), with_commas(files));
  }
  for (const Json& ref : table.at("forgotten_refs"))
    text += std::format("  {} {} is {} old\n", shown(ref.at("type")), shown(ref.at("name")),
                        counted(ref.at("age_days"), "day"));
  for (const Json& advice : table.at("recommendations"))
    text += std::format("  {}{}\n", style.yellow(shown(advice.at("problem"))),
                        advice.at("command").is_null() ? "" : ": " + shown(advice.at("command")));
  return text;
}

std::string expiry_text(const Json& table, bool is_plan) {
  if (table.at("expired_count") == 0 && table.at("expired_refs").empty())
    return "nothing to expire\n";
  return std::format(
      "{} {} of {}{}, and {} {} ({})\n", is_plan ? "would expire" : "expired",
      with_commas(table.at("expired_count")), counted(table.at("total_snapshots"), "snapshot"),
      table.at("expired_refs").empty() ? ""
                                       : " and the refs " + shown_list(table.at("expired_refs")),
      is_plan ? "delete" : "deleted", counted(table.at("files_deleted"), "file"),
      size_text(table.at("bytes_deleted")));
}

std::string compaction_text(const Json& table, bool is_plan) {
  if (table.at("rewrites_manifests") == false) return "nothing to compact\n";
  if (is_plan)
    return std::format("would rewrite {} of {} and merge manifests, leaving about {}\n",
                       with_commas(table.at("files_rewritten")),
                       counted(table.at("files_before"), "file"),
                       with_commas(table.at("files_after")));
  const auto change = [&](const std::string& what) {
    return std::format("{} -> {}", with_commas(table.at(what + "_before")),
                       with_commas(table.at(what + "_after")));
  };
  return std::format("files {}, {} -> {}, delete files {}, manifests {}\n", change("files"),
                     size_text(table.at("bytes_before")), size_text(table.at("bytes_after")),
                     change("delete_files"), change("manifests"));
}

std::string orphan_text(const Json& table, const Style& style) {
  if (table.at("orphan_count") == 0) return "no orphans\n";
  std::string text =
      std::format("{} {} ({})\n", table.at("deleted") == true ? "deleted" : "found",
                  counted(table.at("orphan_count"), "orphan"), size_text(table.at("orphan_bytes")));
  const Json& paths = table.at("orphan_paths");
  for (size_t i = 0; i < std::min(paths.size(), kOrphansShown); ++i)
    text += "  " + shown(paths[i]) + "\n";
  return paths.size() > kOrphansShown ? text + style.dim("  and more; --json lists all") + "\n"
                                      : text;
}

std::string outcome_text(const Json& outcome, bool is_plan, const Style& style) {
  if (outcome.contains("recommendations")) return health_text(outcome, style);
  if (outcome.contains("expired_ids")) return expiry_text(outcome, is_plan);
  if (outcome.contains("files_rewritten")) return compaction_text(outcome, is_plan);
  if (outcome.contains("orphan_paths")) return orphan_text(outcome, style);
  std::string text = outcome.at("policies").empty() ? "no policy applies\n" : "\n";
  for (const Json& policy : outcome.at("policies")) {
    const std::string name =
        std::format("{} ({})", shown(policy.at("policy_name")), shown(policy.at("policy_type")));
    if (policy.at("success") == false) {
      text += std::format("  {} {}: {}\n", style.red("[x]"), name, shown(policy.at("error")));
    } else if (policy.at("skipped") == true) {
      text += std::format("  [skip] {}: {}\n", name, shown(policy.at("skip_reason")));
    } else {
      text += std::format("  {} {}: {}", style.green("[ok]"), name,
                          outcome_text(policy.at("details"), is_plan, style));
    }
  }
  return text;
}

}  // namespace

std::string render_upkeep(const Reply& reply, const Style& style) {
  std::string text;
  bool has_orphans_left = false;
  for (const Json& table : reply.data.at("tables")) {
    text += style.bold(shown(table.at("table"))) + ": ";
    if (table.at("status") == "ok") text += outcome_text(table, reply.data.at("dry_run"), style);
    if (table.at("status") == "skipped") text += "skipped - " + shown(table.at("reason")) + "\n";
    if (table.at("status") == "error") text += style.red("error") + "\n";
    has_orphans_left =
        has_orphans_left || (member(table, "deleted") == false && table.at("orphan_count") > 0);
  }
  return has_orphans_left ? text + style.dim("next: the same with --delete") + "\n" : text;
}

std::string render_copy(const Json& data, const Style& style) {
  const std::string route =
      std::format("from {} to {}{}", shown(data.at("source")), shown(data.at("destination")),
                  member(data, "created") == true ? " (new)" : "");
  std::string text;
  if (member(data, "dry_run") == true) {
    text = std::format("would copy {}, reading {}, {}\n", counted(data.at("estimated_rows"), "row"),
                       size_text(data.at("estimated_bytes")), route);
  } else if (data.contains("rows_moved")) {
    text = std::format("copied {} ({}) {}{}\n", counted(data.at("rows_moved"), "row"),
                       size_text(data.at("bytes_moved")), route,
                       data.at("resumed") == true ? ", resumed" : "");
    if (data.at("rows_updated") > 0)
      text += std::format("  {} inserted, {} updated\n", with_commas(data.at("rows_inserted")),
                          with_commas(data.at("rows_updated")));
    if (data.at("rows_removed") > 0)
      text += std::format("  in place of {}\n", counted(data.at("rows_removed"), "row"));
  }
  if (!member(data, "schema_changes").empty())
    text += std::format("  columns added: {}\n", shown_list(data.at("schema_changes")));
  if (const Json& check = member(data, "verification"); !check.is_null()) {
    text +=
        std::format("verification by {}: {}\n", shown(check.at("method")),
                    check.at("matches") == true ? style.green("matches") : style.red("MISMATCH"));
    if (!check.at("mismatched_partitions").empty())
      text += std::format("  in {}\n", shown_list(check.at("mismatched_partitions")));
  }
  return text;
}

}  // namespace reble
