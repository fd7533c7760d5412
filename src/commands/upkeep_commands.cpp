#include "commands/handlers.h"
#include "maintenance/copy/request.h"

namespace reble {
namespace {

using enum Parameter::Type;

std::vector<Parameter> on_tables(std::vector<Parameter> parameters) {
  parameters.insert(
      parameters.begin(),
      {"tables", "", Phrases, "Each as name or namespace.name. Default: all of the namespace."});
  parameters.push_back({"namespace", "--namespace", Text, "Default: warehouse.namespace."});
  parameters.push_back(
      {"dry_run", "--dry-run", Flag, "Say what would be done, and change nothing."});
  return parameters;
}

// Secrets and paths are not for an agent to give.
Parameter for_people(const std::string& name, std::string help, Strings choices = {}) {
  return {
      name, "--" + replace_all(name, "_", "-"), Text, std::move(help), false, std::move(choices),
      true};
}

std::vector<Parameter> copy_end(const std::string& prefix, const std::string& end,
                                const std::string& fallback) {
  return {for_people(prefix + "_catalog",
                     "The kind of the " + end + "'s catalog. Default: " + fallback + ".",
                     {"sqlite", "glue", "rest", "hive", "s3tables"}),
          {prefix + "_catalog_name", "--" + prefix + "-catalog-name", Text,
           "Its catalog, by a name in .pyiceberg.yaml or PYICEBERG_CATALOG__*."},
          for_people(prefix + "_db_path", "For sqlite."),
          for_people(prefix + "_warehouse",
                     "For sqlite, a directory. Otherwise the catalog's property."),
          for_people(prefix + "_namespace", "Its namespace."),
          for_people(prefix + "_table", "Its table, in place of the argument.")};
}

Command policies_command() {
  return {
      .name = "maintain policies",
      .summary = "Carry out the Apache Polaris policies that apply to each table",
      .job = job::kTables,
      .example = "reble maintain policies --dry-run",
      .manual =
          "Runs data compaction, metadata compaction, snapshot expiry and orphan file "
          "removal, as far as each is attached and enabled. "
          "Polaris is the project's REST catalog, or else maintenance.polaris. Returns "
          "tables[] with policies[].",
      .parameters = on_tables(
          {for_people("polaris_url", "The server's address."),
           for_people("polaris_catalog", "The catalog's name in Polaris."),
           for_people("polaris_token", "Default: ICEBERG_OPS_POLARIS_TOKEN."),
           for_people("polaris_client_id", "Default: ICEBERG_OPS_POLARIS_CLIENT_ID."),
           for_people("polaris_client_secret", "Default: ICEBERG_OPS_POLARIS_CLIENT_SECRET."),
           for_people("polaris_scope", "Default: PRINCIPAL_ROLE:ALL."),
           for_people("polaris_realm", "The header Polaris-Realm."),
           for_people("policies",
                      "The policies themselves, as the JSON list that Polaris gives. No server is "
                      "then asked.")}),
      .effect = Command::Effect::Destructive,
      .handler = handlers::maintain_policies,
      .has_events = true};
}

}  // namespace

std::vector<Command> upkeep_commands() {
  return {
      {.name = "maintain health",
       .summary = "Report small files, delete files, snapshots and forgotten refs",
       .job = job::kTables,
       .example = "reble maintain health raw_orders",
       .manual = "Reads metadata only. Returns tables[] with counts, file_sizes, forgotten_refs, "
                 "and recommendations[], each a problem and the command that would help.",
       .parameters = on_tables({{"small_file_size", "--small-file-size", Text,
                                 "Below this a file is small. Default: 100MB."}}),
       .handler = handlers::maintain_health,
       .has_events = true},
      {.name = "maintain expire",
       .summary = "Remove old snapshots, and the files that only they reach",
       .job = job::kTables,
       .example = "reble maintain expire raw_orders --older-than 7d",
       .manual = "Ends time travel to them, and cannot be undone. Keeps each ref's own retention, "
                 "what open branches pin, and what revert needs. "
                 "Skips a table with gc.enabled=false. Returns tables[] with expired_ids, "
                 "expired_refs, files_deleted and bytes_deleted.",
       .parameters = on_tables(
           {{"older_than", "--older-than", Text,
             "Such as 36h or 7d. Default: the table's history.expire.max-snapshot-age-ms, else "
             "5d."},
            {"retain_last", "--retain-last", Count,
             "Keep at least this many of each branch. Default: the table's property, else 1."},
            {"max_ref_age", "--max-ref-age", Text,
             "Also remove tags and branches whose snapshot is older, unless they have a limit of "
             "their own."},
            {"revert_window", "--revert-window", Text,
             "Keep what it takes to undo promotes and revisions of up to this age. Default: "
             "maintenance.revert_days."},
            {"keep_refs", "--keep-refs", Flag, "Remove no tag or branch."},
            {"keep_files", "--keep-files", Flag, "Delete no file."}}),
       .effect = Command::Effect::Destructive,
       .handler = handlers::maintain_expire,
       .has_events = true},
      {.name = "maintain compact",
       .summary = "Merge small files and manifests, and apply delete files",
       .job = job::kTables,
       .example = "reble maintain compact raw_orders --dry-run",
       .manual = "Changes no row, causes no drift or refresh, and is safe beside other writers. "
                 "The old files stay until expire. "
                 "Returns tables[] with files_before, files_after, files_rewritten, and the same "
                 "for bytes, delete files and manifests.",
       .parameters = on_tables(
           {{"target_size", "--target-size", Text,
             "Such as 128MB. Default: the table's write.target-file-size-bytes, else 512MB."},
            {"min_files", "--min-files", Count,
             "Leave a partition with fewer small files alone, unless they have deletes. Default: "
             "2."},
            {"strategy",
             "--strategy",
             Text,
             "binpack, the default, merges small files; sort rewrites whole partitions in order.",
             false,
             {"binpack", "sort"}},
            {"sort_by", "--sort-by", Text,
             "Such as 'region, day(ts) desc', or none. Default: the table's order. Implies sort, "
             "unless it is none."},
            {"revert_window", "--revert-window", Text,
             "Skip a table from which a revision of up to this age dropped a column. Default: "
             "maintenance.revert_days."},
            {"max_table_size", "--max-table-size", Text, "Skip a table that is larger."},
            {"imported", "--imported", Flag,
             "Rewrite all the files that have no field ids, as add_files imports them, and no "
             "others."}}),
       .effect = Command::Effect::Idempotent,
       .handler = handlers::maintain_compact,
       .has_events = true},
      {.name = "maintain orphans",
       .summary = "List, or delete, files that no metadata reaches",
       .job = job::kTables,
       .example = "reble maintain orphans raw_orders --older-than 7d",
       .manual = "Only lists, unless given delete. It stops, with nothing deleted, on an "
                 "unreadable manifest, a path that it cannot explain, or another "
                 "table in the same folder. Returns tables[] with orphan_count, orphan_bytes, "
                 "orphan_paths and deleted.",
       .parameters = on_tables(
           {{"older_than", "--older-than", Text,
             "Younger files may belong to a write that is under way. Default: 3d."},
            {"delete", "--delete", Flag, "Delete them."},
            {"only", "--only", Text, "Only in this folder.", false, {"data", "metadata"}}}),
       .effect = Command::Effect::Destructive,
       .handler = handlers::maintain_orphans,
       .has_events = true},
      policies_command()};
}

Command copy_command() {
  Command command{
      .name = "copy",
      .summary = "Copy rows into a table, within a catalog or across two",
      .job = job::kTables,
      .example = "reble copy raw_orders archive.orders --verify exact",
      .manual =
          "Creates a missing destination like the source. Stages the rows on a branch and "
          "publishes them in one commit; after a kill, the same "
          "command resumes. An unknown column, a value that its column would not hold exactly, or "
          "a bad filter is refused before anything is written. "
          "Returns rows_moved, rows_inserted, rows_updated, rows_removed, new_snapshots and, on "
          "request, verification. Exit code 4 means a mismatch.",
      .parameters =
          {{"source", "", Text, "The table, as name or namespace.name."},
           {"destination", "", Text,
            "The same. Default: the source's name, in another namespace or catalog."},
           {"row_filter", "--row-filter", Text,
            "A condition on the source's columns, in SQL or PyIceberg's syntax."},
           {"source_snapshot", "--source-snapshot", Count, "Read this snapshot, with its schema."},
           {"write_mode",
            "--write-mode",
            Text,
            "Default: append. overwrite_partition replaces the partitions that get rows; "
            "overwrite, all rows or those of the filter.",
            false,
            {kCopyModes.begin(), kCopyModes.end()}},
           {"upsert_keys", "--upsert-keys", List,
            "The destination's columns by which upsert replaces rows."},
           {"column_mapping", "--column-mapping", Phrases, "SRC:DST. May be repeated."},
           {"column_type", "--column-type", Phrases,
            "NAME:TYPE, in Iceberg's spelling, for a column that the copy creates. May be "
            "repeated."},
           {"on_missing_in_source",
            "--on-missing-in-source",
            Text,
            "Default: error. skip gives the column's default.",
            false,
            {"error", "null", "skip"}},
           {"on_missing_in_dest",
            "--on-missing-in-dest",
            Text,
            "Default: error.",
            false,
            {"error", "auto_add"}},
           {"batch_rows", "--batch-rows", Count,
            "Source rows for each staged commit. Default: 5,000,000."},
           {"checkpoint", "--checkpoint", Text,
            "A file that holds a resumed copy to the source snapshot that it began with."},
           {"verify",
            "--verify",
            Text,
            "exact compares the copied rows before they are published. The others compare the "
            "whole destination afterwards.",
            false,
            {"exact", "row_count", "partition_hash", "sample"}},
           {"sample_size", "--sample-size", Count, "Default: 100."},
           {"verify_only", "--verify-only", Flag,
            "Compare the whole destination, and copy nothing."},
           {"force", "--force", Flag,
            "Append even if the destination has had the same rows from the same snapshot."},
           {"dry_run", "--dry-run", Flag,
            "Check everything, count rows and bytes, and write nothing."}},
      .effect = Command::Effect::Destructive,
      .handler = handlers::copy,
      .has_events = true};
  command.parameters.append_range(copy_end("src", "source", "the project's"));
  command.parameters.append_range(copy_end("dst", "destination", "the source's"));
  return command;
}

}  // namespace reble
