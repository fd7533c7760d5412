#include "commands/doctor.h"
#include "commands/handlers.h"
#include "engine/engine.h"

namespace reble {
namespace {

using enum Parameter::Type;
using Effect = Command::Effect;
using Parameters = std::vector<Parameter>;

constexpr const char* kBuildEngine =
    "Runs each model that has no engine header. Default: compute_policy.prefer.";

Parameter change_set() {
  return {"change_set", "--change-set", Text,
          "Names this piece of work, and so its branch. Default: REBLE_CHANGE_SET, else the git "
          "branch, else 'local' when git_sync is off."};
}

Parameters selecting(const Parameters& more) {
  Parameters parameters{
      {"models", "--models", List,
       "Start from these models instead of the edited ones. Their descendants follow. Each is a "
       "name, a pattern such as stg_* or marts.*, a folder or tag:NAME; +m adds m's ancestors, and "
       "m+ its descendants "
       "at any depth. Naming a deleted model retires its table."},
      selection("Build these models and no others"),
      {.name = "exclude",
       .flags = "--exclude",
       .type = Phrases,
       .help = "Leave these models and their descendants stale. Written like --select.",
       .takes_many = true},
      {"no_migrations", "--no-migrations", Flag, "Leave the pending revisions out of the branch."},
      {"depth", "--depth", Count,
       "Follow descendants only this many levels; 0 for none. The rest are left stale."},
      {"refresh", "--refresh", Flag,
       "Start from every stale model, including those whose inputs have new rows."}};
  parameters.append_range(more);
  return on_a_branch(parameters);
}

Parameter branch_name(std::string help) { return {"name", "", Text, std::move(help), true}; }

Command run_command() {
  return {
      .name = "run",
      .summary = "Build edited models and their descendants on a branch",
      .job = job::kChange,
      .example = "reble run --models orders",
      .manual =
          "Models are .sql files with one SELECT each. This builds the new and edited ones, "
          "and what reads them, on the change-set's data "
          "branch, which production's readers never see. Inputs are pinned by the first run "
          "and stay pinned. A repeated run builds only what is "
          "out of date, so after a failure mend the file and run again. A descendant is "
          "skipped if nothing that it reads has changed. Under the "
          "change-set 'main' it builds and then publishes to production at once; "
          "so does a refresh under the change-set 'local' given explicitly, which leaves "
          "edited models out. "
          "On a branch it also rehearses the pending schema revisions, and reports the data "
          "checks in checks[]. "
          "Returns results[] with each model's status (ran, skipped or error), reason, "
          "mode (full, incremental or step), why_full, rows_written and error, or only a "
          "status starting "
          "'empty scope' when there is nothing to do. Next: diff.",
      .parameters = selecting(
          {{"force", "--force", Flag,
            "Rebuild in full, with no skips, even models that are up to date; all of them unless "
            "models are named."},
           {.name = "incremental",
            .flags = "--incremental",
            .help = "When to compute only what the inputs' changes affect: where that costs less, "
                    "wherever it is possible, or not at all. Default: each model's header, else "
                    "compute_policy.incremental.",
            .choices = increment_use_names()},
           {"verify", "--verify", Flag,
            "Also run the whole query of each model that is skipped or built by an increment, and "
            "fail the model if its rows would differ."},
           {"dry_run", "--dry-run", Flag,
            "Show the scope and check each query's tables and columns. Reads no rows and writes "
            "nothing."},
           {.name = "full_refresh",
            .flags = "--full-refresh",
            .type = List,
            .help = "Start these models with memory over, from an empty table. Promote then needs "
                    "them named in --discard. In a dbt project, no name or * stands for the "
                    "selected incremental models, or all.",
            .implied = "*"},
           {"restate", "--restate", Text,
            "Compute this range of the by_time models again, as FROM..TO with both ends included, "
            "such as 2026-03-01..2026-03-07. --models narrows it to some models and their "
            "descendants."},
           {"reset_variables", "--reset-vars", Flag,
            "Drop the values that the branch keeps from earlier runs with --var."},
           {"keep_going", "--keep-going", Flag,
            "After a failure, still build what does not depend on it. On main, also publish the "
            "models that pass their checks and expectations, and list the rest in held_back."},
           expect("On main publish only if each table's change meets this, and on a branch "
                  "report those that do not"),
           tolerance(),
           ignore_columns(),
           lease_wait(),
           engine(kBuildEngine)}),
      .effect = Effect::Destructive,  // It can publish to main.
      .handler = handlers::run,
      .has_events = true};
}

std::vector<Command> loop_commands() {
  return {
      run_command(),
      {.name = "status",
       .summary = "Show un-run edits, drift under the branch, and the health of main",
       .job = job::kChange,
       .example = "reble status --change-set refunds",
       .manual = "Reads metadata only. Returns data.scope, data.un_run_changes (run these before a "
                 "promote) and, if an input or a built table has changed "
                 "on main since the branch pinned it, data.drifted with exit code 3. Drift needs "
                 "no repair: promote rebuilds on the new data. "
                 "data.branch is null before the first run. tables_without_model lists the "
                 "published tables whose model file is gone. Without a branch, health has "
                 "production's models that are behind their inputs, its last failed refresh and "
                 "each input's age. Exit code 4 on main means an input past its largest age.",
       .parameters = on_a_branch({}),
       .handler = handlers::status},
      {.name = "estimate",
       .summary = "Size a run from metadata",
       .job = job::kInspect,
       .example = "reble estimate --refresh",
       .manual = "Takes the scope that run would take, and returns the rows and bytes of each "
                 "table in it and each input, with the totals est_input_rows and "
                 "est_bytes_read. These are upper bounds on the tables as they now are, since a "
                 "query reads only the columns that it needs. too_large_for_duckdb[] names the "
                 "models that look too large for its memory and disk.",
       .parameters = selecting({engine(kBuildEngine)}),
       .handler = handlers::estimate},
      explain_command(),
      {.name = "lineage",
       .summary = "Show what a model or column comes from, and what reads it",
       .job = job::kInspect,
       .example = "reble lineage orders.amount",
       .manual = "Reads the checkout's SQL, and no rows. Returns edges[] with from, from_column, "
                 "to, to_column and via. "
                 "Between tables, via is reads. From a column it is select, or else filter, join, "
                 "group, distinct or order, which decide the reader's rows. "
                 "For a column it also returns rebuilt, the descendants that a change to its "
                 "values may rebuild, and kept, those that keep their files.",
       .parameters =
           {{"target", "", Text,
             "MODEL or MODEL.COLUMN; an input table will do too. Default: the whole project."},
            {"format",
             "--format",
             Text,
             "How to print it.",
             false,
             {"text", "mermaid", "dot"},
             true},
            variables()},
       .handler = handlers::lineage}};
}

std::vector<Command> data_commands() {
  return {
      {.name = "query",
       .summary = "Run read-only SQL as the branch sees the warehouse",
       .job = job::kInspect,
       .example = "reble query --branch main \"select count(*) from orders\"",
       .manual = "Runs one DuckDB SELECT (or DESCRIBE, SUMMARIZE or PIVOT). Tables go by the "
                 "names that models use: those built on the branch come from "
                 "there, pinned inputs from their pins, and all others from main. Returns "
                 "columns[] with name and type, and rows as arrays. Decimals and "
                 "non-finite floats are strings, times ISO 8601, binaries hex. Over MCP it can "
                 "read no file, and returns 1,000 rows unless given a limit.",
       .parameters = on_a_branch(
           {{"sql", "", Text, "The query.", true},
            {"as_of", "--as-of", Text,
             "Read main as it was at a time, such as '2026-03-05 07:00' (UTC) or '2 hours ago', or "
             "just after the promote or load with this id."},
            {"compare", "--compare", Flag,
             "Run it on main and on the branch, and pair the rows of the two results."},
            {"limit", "--limit", Count,
             "Return at most this many rows; 'truncated' then says if there were more."},
            {"format",
             "--format",
             Text,
             "How to print or write the rows.",
             false,
             {"table", "csv", "tsv", "json", "jsonl", "parquet"},
             true},
            {"output",
             "--output,-o",
             Text,
             "Write the rows to this file, in the format that its ending names.",
             false,
             {},
             true}}),
       .handler = handlers::query},
      {.name = "load",
       .summary = "Load CSV, TSV, JSON Lines or Parquet files into an input table on main",
       .job = job::kSetUp,
       .example = "reble load raw_orders march.csv april.csv",
       .manual = "Changes production, in one commit. A missing table is created with types "
                 "inferred from every row. An existing one keeps its schema: "
                 "columns are matched by name, and a value that does not fit exactly stops the "
                 "load with nothing written. A model's table cannot be "
                 "loaded. Over MCP the files must be inside the project. A file that "
                 "the table already has, by its path and content, adds nothing. Returns table, "
                 "rows_written, snapshot, load (its id, for revert), and such files as skipped.",
       .parameters = {{"table", "", Text, "The table, as name or namespace.name.", true},
                      {"files", "", Paths, "The files.", true},
                      {"mode",
                       "--mode",
                       Text,
                       "Add to the table's rows (the default), replace them all, or replace those "
                       "with the same key and add the rest.",
                       false,
                       {"append", "replace", "upsert"}},
                      {"key", "--key", List,
                       "The columns that tell rows apart in an upsert. Default: the table's "
                       "identifier fields."},
                      {"partition_by", "--partition-by", Text,
                       "How to partition a new table, such as 'day(ts), bucket(16, id), region'."},
                      {"allow_repeat", "--allow-repeat", Flag,
                       "Add a file's rows even if the table already has that file."},
                      {"header_line", "--header-line", Count,
                       "The line of a CSV or TSV file that names the columns, from 1. All above it "
                       "is left out."},
                      {"quotes",
                       "--quotes",
                       Text,
                       "Whether double quotes enclose values, as in CSV, or are only text.",
                       false,
                       {"csv", "none"}},
                      {"keep_empty_rows", "--keep-empty-rows", Flag,
                       "Load also the rows of a CSV or TSV file that have no value at all."}},
       .effect = Effect::Destructive,
       .handler = handlers::load}};
}

std::vector<Command> branch_commands() {
  return {
      {.name = "branch create",
       .summary = "Start a branch by name, and bind the change-set to it",
       .job = job::kBranches,
       .example = "reble branch create experiment --from refunds",
       .manual = "Rarely needed, since run starts a branch by itself. Touches none of your tables "
                 "and copies nothing. Returns branch and base_ref.",
       .parameters = {branch_name("The new branch's name."),
                      {"from_ref", "--from", Text,
                       "The branch to start from and promote to. Default: warehouse.default_base."},
                      change_set()},
       .effect = Effect::Additive,
       .handler = handlers::branch_create},
      {.name = "branch list",
       .summary = "List everyone's open branches",
       .job = job::kBranches,
       .example = "reble branch list",
       .manual = "Returns branches[] with changeset, data_branch, base_ref, scope (its models), "
                 "age_days and author.",
       .handler = handlers::branch_list},
      {.name = "branch show",
       .summary = "List the Iceberg refs and pins of a branch",
       .job = job::kBranches,
       .example = "reble branch show refunds",
       .manual = "Returns refs[] with table, ref and snapshot, for each ref in the catalog whose "
                 "name contains the given one.",
       .parameters = {branch_name("A data branch's name, or part of one.")},
       .handler = handlers::branch_show},
      {.name = "branch discard",
       .summary = "Throw a branch away",
       .job = job::kBranches,
       .example = "reble branch discard refunds",
       .manual = "Removes the branch's own refs and pins. Main, other branches and the model files "
                 "stay as they are. Returns dropped_refs.",
       .parameters = {branch_name(
                          "The data branch's exact name, as branch list gives it in data_branch."),
                      yes("Do not ask.")},
       .effect = Effect::Destructive,
       .handler = handlers::branch_discard},
      {.name = "gc",
       .summary = "Discard branches that are past their time to live, and trim models' history",
       .job = job::kBranches,
       .example = "reble gc --dry-run",
       .manual = "Applies to everyone's branches. Also drops the empty tables of new models that "
                 "were never promoted, and the retired tables that revert no longer reaches. "
                 "Expires the snapshots of models' tables that neither "
                 "revert nor an open branch needs. Refs and pins that this project did not "
                 "create are only reported, as orphan_tags and orphan_branches. Returns "
                 "expired_branches, dropped_tables and trimmed_tables.",
       .parameters =
           {{"before_days", "--before", Count,
             "Discard branches at least this many days old. Default: branching.ttl_days."},
            {"dry_run", "--dry-run", Flag, "List them, and change nothing."}},
       .effect = Effect::Destructive,
       .handler = handlers::gc}};
}

}  // namespace

Parameters on_a_branch(Parameters parameters) {
  parameters.push_back(variables());
  parameters.push_back(change_set());
  parameters.push_back(
      {"branch", "--branch", Text,
       "A data branch by its exact name, in place of the change-set's own. 'main' is production."});
  return parameters;
}

Parameter yes(std::string help) {
  return {
      .name = "yes", .flags = "--yes,-y", .type = Flag, .help = std::move(help), .cli_only = true};
}

Parameter engine(std::string help) {
  return {"engine", "--engine", Text, std::move(help), false, engine_names()};
}

Parameter selection(const std::string& effect) {
  return {
      .name = "select",
      .flags = "--select,-s",
      .type = Phrases,
      .help = effect +
              ". In a dbt project these are dbt's selectors, such as +orders, @orders, tag:daily, "
              "path:models/marts or source:raw+; elsewhere they are written like --models.",
      .takes_many = true};
}

Parameter variables() {
  return {
      "variables", "--var,--vars", Phrases,
      "NAME=VALUE, for getvariable('NAME'). May be repeated. A number, true, false, null or [a, "
      "list] has its type, and all else is text, as is anything in quotes. A branch keeps the "
      "values that its runs were given. In a dbt project it is for var('NAME'), and may also be "
      "dbt's '{NAME: VALUE}'."};
}

Parameter lease_wait() {
  return {"lease_wait", "--lease-wait", Count,
          "Seconds to wait for another command's lease. Default: leases.wait_seconds."};
}

std::string group_summary(const std::string& group) {
  const Properties summaries{{"branch", "Create, list, show and discard data branches"},
                             {"schema", "Write, plan, apply and undo schema migrations"},
                             {"maintain", "Check, compact and clean up tables"}};
  return property(summaries, group);
}

const std::vector<Command>& commands() {
  static const std::vector<Command> table = [] {
    std::vector<Command> all{
        {.name = "init",
         .summary = "Write reble.yml and check the catalog",
         .job = job::kSetUp,
         .example = "reble init --example",
         .manual = "Uses your PyIceberg catalog if one is configured, and otherwise makes a local "
                   "SQLite catalog. Tries refs, transactions and storage, and says what it found. "
                   "Adds the local files to .gitignore.",
         .parameters =
             {{"catalog", "--catalog", Text,
               "The catalog's type. 'sql' makes a local SQLite one; any other is set up in "
               ".pyiceberg.yaml, PYICEBERG_CATALOG__* or REBLE_WAREHOUSE__CATALOG__*."},
              engine("What to write as compute_policy.prefer."),
              {"namespace", "--namespace", Text,
               "The namespace of models and unqualified inputs. Default: default."},
              {"example", "--example", Flag,
               "Also write three models, and load data for them into a local catalog."},
              {"check", "--check", Flag,
               "Only try the catalog of the existing reble.yml, and write no project file. doctor "
               "tries more."},
              yes("Write over existing files.")},
         .effect = Effect::Additive,
         .handler = handlers::init,
         .cli_only = true}};
    all.push_back(doctor_command());
    for (const auto& group : {loop_commands(), review_commands(), data_commands(),
                              branch_commands(), schema_commands(), upkeep_commands()})
      all.append_range(group);
    all.push_back(copy_command());
    return all;
  }();
  return table;
}

}  // namespace reble
