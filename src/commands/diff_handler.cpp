#include <format>

#include "base/files.h"
#include "base/printable.h"
#include "base/unicode.h"
#include "branching/drift.h"
#include "branching/sql_edits.h"
#include "build/memory/columns.h"
#include "commands/dbt_replies.h"
#include "commands/handlers.h"
#include "commands/promotion_json.h"
#include "publish/provenance.h"
#include "reports/report.h"

namespace reble::handlers {
namespace {

constexpr int64_t kRowsInPage = 20;

// Letters of any script stay. The name is kept from being "." or "..", which are other folders.
std::string file_name(const std::string& text) {
  constexpr size_t max_bytes = 200;
  std::string name;
  for (std::string_view rest = text; !rest.empty() && name.size() < max_bytes;) {
    const std::string_view letter = utf8_prefix(rest, 1);
    rest.remove_prefix(letter.size());
    const bool stays = letter.size() > 1 && printable(letter) == letter;
    name += stays ? std::string(letter) : underscored(letter, ".-");
  }
  return trim(name, ".").empty() ? "_" + name : name;
}

// Two tables' names may come to the same file's, and some file systems ignore case.
std::string unused_file_name(const std::string& text, std::set<std::string>& taken) {
  std::string name = file_name(text);
  while (!taken.insert(lower(name)).second) name += "_";
  return name;
}

void remove_diffs_of_ended_branches(Context& context, const State& state) {
  Strings open;
  for (const BranchRecord& record : state.branches() | std::views::values) {
    for (const Binding& binding : record.bindings) open.push_back(file_name(binding.changeset));
  }
  std::error_code ignored;
  for (const fs::directory_entry& saved :
       fs::directory_iterator(context.config().cache_folder() / "diffs", ignored)) {
    const std::string name = saved.path().filename();
    const auto is_its = [&](const std::string& id) {
      return name == id || name.starts_with(id + "__vs_");
    };
    if (std::ranges::none_of(open, is_its)) fs::remove_all(saved.path(), ignored);
  }
}

void save_diffs(Context& context, const std::string& id, Reply& reply) {
  const fs::path folder = context.config().cache_folder() / "diffs" / file_name(id);
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  try {
    Json summary = Json::object();
    std::set<std::string> taken;
    for (const Json& table : reply.data.at("tables")) {
      const std::string name = table.at("table");
      const std::string file = unused_file_name(name, taken) + ".json";
      write_file(folder / file, dump_json(table, 2) + "\n");
      summary[name] = {{"added", table.at("added")},
                       {"removed", table.at("removed")},
                       {"changed", table.at("changed")},
                       {"file", file}};
    }
    write_file(folder / "summary.json", dump_json(summary, 2) + "\n");
    reply.data["diff_dir"] = folder.string();
  } catch (const Error& error) {
    context.report().warn(std::format("the diff was not saved: {}", error.what()));
  }
}

// Empty for the terminal's own.
std::string report_format(const Arguments& arguments) {
  const std::string output = arguments.text("output");
  const std::string ending = lower(fs::path(output).extension().string());
  const Properties implied{
      {".md", "markdown"}, {".markdown", "markdown"}, {".html", "html"}, {".htm", "html"}};
  const std::string format = arguments.text("format", property(implied, ending, "text"));
  if (format == "text" && !output.empty())
    throw Error(Exit::Usage, "--output is for a report",
                "add --format markdown or html; --export writes the rows");
  if (format != "text" && arguments.flag("schema_only"))
    throw Error(Exit::Usage, "a report compares rows, so it cannot go with --schema-only");
  return format == "text" ? "" : format;
}

// An agent's reading tool must not be a way to write over the project's files.
fs::path to_write(Context& context, fs::path path) {
  if (context.caller().confined && fs::exists(path))
    throw Error(Exit::Usage, std::format("{} exists already", path.filename().string()),
                "name a new file");
  return path;
}

class Exports {
 public:
  Exports(Context& context, const Arguments& arguments, size_t tables)
      : format_(arguments.text("export_format", "parquet")) {
    const std::string given = arguments.text("export");
    if (given.empty()) return;
    if (arguments.flag("schema_only"))
      throw Error(Exit::Usage, "--export cannot go with --schema-only");
    path_ = context.input_path(given);
    is_file_ =
        std::ranges::contains(Strings{".csv", ".parquet"}, lower(path_.extension().string()));
    if (!is_file_ && path_.has_extension() && !fs::is_directory(path_))
      throw Error(Exit::Usage, std::format("--export cannot write {}", given),
                  "name a .parquet or .csv file, or a folder");
    if (is_file_ && tables > 1)
      throw Error(Exit::Usage, std::format("{} cannot hold the rows of {} tables", given, tables),
                  "name one model, or give --export a folder");
  }

  fs::path file_for(const std::string& table) {
    if (path_.empty() || is_file_) return path_;
    return path_ / std::format("{}.{}", unused_file_name(table, taken_), format_);
  }

 private:
  std::string format_;
  fs::path path_;
  bool is_file_ = false;
  std::set<std::string> taken_;
};

const char* role_of(const Workspace& workspace, const BranchView& view, const Model& model) {
  if (differs_from(model, view.anchored(model.table), workspace.git())) return "edited";
  if (!view.has_built(model.table)) return "unchanged";
  return view.read(model.table).snapshot()->summary.contains(kSameRowsKey) ? "skipped" : "rebuilt";
}

// One who edits an incremental model may well expect every row to follow.
bool keeps_past_of_edit(const Workspace& workspace, const BranchView& view,
                        const TableName& table) {
  const Model* model = workspace.project().find(table);
  return model != nullptr && model->step && view.has_built(table) &&
         remembered_state(view, *model) &&
         differs_from(*model, view.anchored(table), workspace.git());
}

// The branch's models and what they read, parents first.
Json branch_graph(const Workspace& workspace, const BranchView& view) {
  const BranchRecord& record = view.record();
  std::set<TableName> inputs = workspace.project().outside_inputs(record.scope);
  for (const TableName& table : record.rehearsal.tables | std::views::keys) inputs.insert(table);
  Json nodes = Json::array();
  for (const TableName& table : inputs) {
    nodes.push_back({{"name", short_name(workspace, table)},
                     {"role", record.rehearsal.tables.contains(table) ? "migrated" : "input"},
                     {"reads", Json::array()}});
  }
  for (const Model* model : workspace.project().models_of(record.scope)) {
    nodes.push_back(
        {{"name", short_name(workspace, model->table)},
         {"role", role_of(workspace, view, *model)},
         {"reads", short_names(workspace, model->inputs | std::views::transform(&Input::table))}});
  }
  return {{"nodes", nodes}};
}

void add_report(Context& context, const Arguments& arguments, const BranchView& view,
                const std::string& title, size_t rows, Reply& reply) {
  const Workspace& workspace = context.workspace();
  reply.data["checks"] = to_json(run_gating_checks(workspace, view, changed_tables(view)));
  reply.data["graph"] = branch_graph(workspace, view);
  if (report_format(arguments) == "html") {
    reply.data["edits"] = describe_edits(workspace, steps_of_branch(view));
    reply.data["drift"] = describe_drift(workspace, view);
  }
  const std::string text =
      (report_format(arguments) == "html" ? html_report : markdown_report)(title, reply.data, rows);
  if (const std::string output = arguments.text("output"); !output.empty()) {
    const fs::path path = to_write(context, context.input_path(output));
    if (context.caller().confined && path.extension() != ".md" && path.extension() != ".html")
      throw Error(Exit::Usage, output + " must end in .md or .html");
    write_file(path, text);
    reply.data["output"] = path.string();
  } else {
    reply.data["report"] = text;
  }
}

BranchDiffOptions diff_options(const Workspace& workspace, const Arguments& arguments) {
  const std::string format = report_format(arguments);
  BranchDiffOptions options{.against = arguments.text("against", "base"),
                            .schema_only = arguments.flag("schema_only"),
                            .leniency = leniency_from(arguments),
                            .is_exact = arguments.flag("exact"),
                            .with_distributions = format == "html",
                            .with_summary = true};
  const std::map<std::string, int64_t> usual_rows{
      {"", workspace.settings.max_rows_dumped}, {"markdown", 0}, {"html", kRowsInPage}};
  if (!arguments.flag("full"))
    options.sample_limit = arguments.count("rows").value_or(usual_rows.at(format));
  return options;
}

void warn_of_unknown_columns(const Workspace& workspace, const BranchView& view,
                             const std::vector<TableName>& tables, const Strings& ignored) {
  for (const std::string& given : ignored) {
    const auto has_it = [&](const TableName& table) {
      const TableState state = view.read(table);
      return state.table && std::ranges::any_of(state.schema().fields, [&](const Field& column) {
               return Leniency{.ignored_columns = {given}}.ignores(table, column.name);
             });
    };
    if (std::ranges::none_of(tables, has_it))
      workspace.report.warn(
          tables.size() == 1 ? std::format("{} lacks the ignored column {}",
                                           short_name(workspace, tables[0]), given)
                             : std::format("no compared table has the ignored column {}", given));
  }
}

}  // namespace

void diff(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  BranchDiffOptions options = diff_options(workspace, arguments);
  CatalogView catalog = workspace.look();
  const Target target = find_target(context, catalog, arguments, reply);
  const Strings named = arguments.list("tables");
  if (!target.named || named.empty()) require_known(context, catalog, target);
  const BranchView view(catalog, target.record);
  std::vector<TableName> tables;
  for (const std::string& name : named)
    tables.push_back(workspace.project().names().resolve_typed(name));
  if (tables.empty()) tables = built_tables(workspace.project(), view);
  const bool is_report = !report_format(arguments).empty();
  bool differs = !target.record.rehearsal.tables.empty() && named.empty();
  if (tables.empty() && target.record.rehearsal.revisions.empty() && !is_report &&
      !arguments.flag("exit_code")) {
    throw Error(Exit::EmptyScope,
                std::format("nothing to diff: no table is built on {}", target.record.name),
                "edit a model on a branch, then reble run");
  }
  Exports exports(context, arguments, tables.size());
  Baseline baseline(workspace, view);
  options.baseline = &baseline;

  reply.data = {{"tables", Json::array()}};
  ModelList stale = workspace.project().models_of(target.record.scope);
  std::erase_if(stale, [&](const Model* model) {
    return !check_staleness(workspace, view, *model).is_stale();
  });
  if (!stale.empty()) {
    reply.data["out_of_date"] = names_of(stale);
    workspace.report.warn(
        std::format("the branch is out of date for {}; reble run first", join(names_of(stale))));
  }
  add_migrations(target.record.rehearsal, reply.data);
  add_departures(target.record.departures, reply.data);
  differs = differs || (named.empty() && !target.record.departures.renamed.empty());
  std::set<TableName> changed;
  std::set<TableName> unchanged;
  for (const auto& [position, table] : std::views::enumerate(tables)) {
    workspace.report.event("diff.table.begin",
                           {{"table", named.empty() ? table.text() : named[position]}});
    const Stopwatch stopwatch;
    options.export_file = to_write(context, exports.file_for(short_name(workspace, table)));
    const TableDiff result = diff_branch_table(workspace, view, table, options);
    (has_changes(result) ? changed : unchanged).insert(table);
    Json& entry = reply.data["tables"].emplace_back(to_json(result));
    if (keeps_past_of_edit(workspace, view, table)) entry["keeps_past"] = true;
    if (!options.export_file.empty()) entry["export"] = options.export_file.string();
    workspace.report.event("diff.table.end", {{"table", table.text()},
                                              {"added", result.added},
                                              {"removed", result.removed},
                                              {"changed", result.changed},
                                              {"duration_ms", stopwatch.elapsed_ms()}});
  }
  warn_of_unknown_columns(workspace, view, tables, options.leniency.ignored_columns);
  for (const TableName& table : tables)
    warn_of_unknown_columns(workspace, view, {table},
                            own_leniency(workspace, table).ignored_columns);
  differs = differs || !changed.empty();
  reply.data["has_changes"] = differs;
  if (context.dbt() != nullptr)
    reply.data["exposures"] = exposures_reached(context, changed, unchanged);
  remove_diffs_of_ended_branches(context, catalog.state());
  save_diffs(
      context,
      target.binding.changeset + (options.against == "base" ? "" : "__vs_" + options.against),
      reply);
  if (is_report)
    add_report(context, arguments, view,
               target.named ? target.record.name : target.binding.changeset,
               options.sample_limit.value_or(INT64_MAX), reply);
  if (differs && arguments.flag("exit_code"))
    reply.errors.emplace_back(Exit::Drift, "there are differences");
}

}  // namespace reble::handlers
