#include "commands/handlers.h"

namespace reble {
namespace {

using enum Parameter::Type;
using Effect = Command::Effect;

Parameter space() {
  return {"namespace", "--namespace", Text, "The namespace. Default: warehouse.namespace."};
}

Parameter target(std::string help) { return {"target", "--target", Text, std::move(help)}; }

Parameter allow() {
  return {"allow", "--allow", List,
          "Go ahead in spite of these: edited, out-of-order, missing, misnamed, partial, "
          "lost-values, breaking."};
}

Parameter contracts() {
  return {"contracts", "--contracts", Text,
          "A folder with a YAML contract for each table. Default: migrations.contracts_path."};
}

Command revision() {
  return {.name = "schema revision",
          .summary = "Write a new migration file",
          .job = job::kTables,
          .example = "reble schema revision -m \"add order status\"",
          .manual =
              "Writes the next numbered revision and changes no table. Without autogenerate or "
              "baseline it is a skeleton to fill in "
              "with Spark's Iceberg DDL under '-- upgrade'; its inverse is derived unless it has a "
              "'-- downgrade' section. "
              "Returns version, file and, when generated, changes[] with each statement and why it "
              "is blocked, if it is. Next: schema plan.",
          .parameters =
              {{"message", "--message,-m", Text, "What it does. Also names the file.", true},
               {"format", "--format", Text, "Default: sql.", false, {"sql", "py", "python"}},
               {"autogenerate", "--autogenerate", Flag,
                "Write the changes that make tables meet their contracts, after the pending "
                "revisions."},
               {"target_table", "--target-table", Text, "Only this table."},
               {"target_schema_yaml", "--target-schema-yaml", Text, "The contract file."},
               {.name = "target_schema_arrow",
                .flags = "--target-schema-arrow",
                .help = "An Arrow schema, as module:attribute.",
                .cli_only = true},
               contracts(),
               {"rename_hint", "--rename-hint", List,
                "old:new, for a column that is renamed and keeps its values."},
               {"baseline", "--baseline", Flag,
                "Write CREATE TABLE IF NOT EXISTS for the live tables, to start a history from."},
               space()},
          .effect = Effect::Additive,
          .handler = handlers::schema_revision};
}

}  // namespace

std::vector<Command> schema_commands() {
  return {revision(),
          {.name = "schema plan",
           .summary = "Show what the pending revisions would change",
           .job = job::kTables,
           .example = "reble schema plan",
           .manual = "Replays them in memory and writes nothing, though it does run a Python "
                     "revision's upgrade. Returns revisions[] with previewed, atomic, "
                     "destructive, irreversible and tables[].changes[], and breaks[], the models "
                     "that would no longer run. It fails where migrate "
                     "would refuse for any other reason. Next: schema migrate.",
           .parameters = {target("Stop after this version."), allow(), space()},
           .handler = handlers::schema_plan},
          {.name = "schema migrate",
           .summary = "Apply the pending revisions",
           .job = job::kTables,
           .example = "reble schema migrate --target 0002",
           .manual = "Changes production, under a lease. Each revision is applied once: after a "
                     "crash, run it again. Refuses while a file is edited, "
                     "missing, misnamed, duplicated or out of order, or if a model would break. "
                     "Returns applied[] with "
                     "version and tables[].changes[].",
           .parameters = {target("Stop after this version."), allow(), lease_wait(), space()},
           .effect = Effect::Destructive,
           .handler = handlers::schema_migrate,
           .has_events = true},
          {.name = "schema rollback",
           .summary = "Undo the newest revisions",
           .job = job::kTables,
           .example = "reble schema rollback --target 0001",
           .manual = "Changes production. A dropped column comes back with its values. If one of "
                     "the revisions cannot be undone, none is. Returns rolled_back[].",
           .parameters = {{"steps", "--steps", Count, "How many. Default: 1."},
                          target("Undo all above this version; 0 for all."),
                          {"dry_run", "--dry-run", Flag,
                           "Show the changes as schema plan does, and make none."},
                          allow(),
                          lease_wait(),
                          space()},
           .effect = Effect::Destructive,
           .handler = handlers::schema_rollback,
           .has_events = true},
          {.name = "schema status",
           .summary = "List the revisions, and which are applied",
           .job = job::kTables,
           .example = "reble schema status",
           .manual = "Returns current, the newest applied version; revisions[] with version, "
                     "description, status (applied, pending, rolled_back or failed), "
                     "applied_at and file; and problems[].",
           .parameters = {space()},
           .handler = handlers::schema_status},
          {.name = "schema history",
           .summary = "Show the catalog's record of each revision",
           .job = job::kTables,
           .example = "reble schema history",
           .manual = "Needs no files. Returns history[] with version, status, applied_at, "
                     "description, error, author, attempts and checksum.",
           .parameters = {space()},
           .handler = handlers::schema_history},
          {.name = "schema stamp",
           .summary = "Record revisions as applied, without running them",
           .job = job::kTables,
           .example = "reble schema stamp --target 0001",
           .manual = "For changes that the tables have already. It looks at no table; schema check "
                     "does. Returns stamped[].",
           .parameters = {target("Stop after this version."), allow(), lease_wait(), space()},
           .effect = Effect::Destructive,
           .handler = handlers::schema_stamp},
          {.name = "schema check",
           .summary = "Fail if files, history, tables and contracts disagree",
           .job = job::kTables,
           .example = "reble schema check",
           .manual = "The gate for CI; it writes nothing. Exit code 3, with problems[], for an "
                     "edited, missing, misnamed, duplicate or out-of-order file, a pending "
                     "revision that cannot run or would break a model, a table that has drifted "
                     "from the history, or one "
                     "that would not meet its contract after the pending revisions.",
           .parameters = {contracts(), space()},
           .handler = handlers::schema_check}};
}

}  // namespace reble
