#include <format>

#include "base/unicode.h"
#include "branching/other_projects.h"
#include "commands/handlers.h"
#include "commands/past_loads.h"
#include "engine/query_result.h"
#include "ingest/load.h"
#include "project/project_query.h"
#include "publish/departures.h"

namespace reble::handlers {
namespace {

constexpr int64_t kAgentRowLimit = 1000;

// The view for a query. --branch may also name a branch or tag that reble did not make.
BranchRecord record_to_read(CatalogView& catalog, const Target& target,
                            const std::vector<Input>& inputs) {
  if (target.exists || target.is_base) return target.record;
  if (!target.named) {
    if (target.binding.source != "explicit" || target.promoted) return target.record;
    throw Error(Exit::Usage,
                std::format("the change-set {} has no branch", target.binding.changeset),
                "for production, pass --branch main");
  }
  for (const Input& input : inputs) {
    const TablePtr table = catalog.table(input.table);
    if (table && table->metadata.head(target.record.name))
      return {.name = target.record.name, .base_ref = target.record.name};
  }
  throw Error(Exit::Usage, "there is no branch " + target.record.name,
              "reble branch list shows those that exist");
}

// SHOW TABLES names no table, so it is given them all, without their rows.
void bind_for_listing(const Workspace& workspace, const BranchView& view, const TableNames& names,
                      DuckDbSession& session) {
  std::set<TableName> tables(std::from_range, names.models());
  for (const TableName& table :
       workspace.warehouse.catalog.list_around(workspace.settings.space).tables) {
    if (table.space == workspace.settings.space && table.name != kStateTable) tables.insert(table);
  }
  for (const TableName& table : tables) {
    if (const TableState state = view.read(table); state.table && !is_retired(state))
      session.bind_empty({short_name(workspace, table)}, state.schema().fields);
  }
}

// As the branch's promote would leave the names.
TableState read_on_branch(const BranchView& view, TableName table, Report& report) {
  const auto& [retired, renamed] = view.record().departures;
  if (retired.contains(table) || renamed.contains(table))
    throw Error(std::format("the branch {} {} {}", view.record().name,
                            retired.contains(table) ? "retires" : "renames", table.text()),
                "--branch main reads it as it is published");
  for (const auto& [from, to] : renamed) {
    if (same_name(to.text(), table.text())) table = from;
  }
  const TableState state = view.read(table);
  if (!state.table)
    throw Error(std::format("there is no table {}", table.text()),
                "reble query 'show tables' lists them");
  refuse_retired(state);
  if (!view.has_built(table) && view.anchor_is_lost(table))
    report.warn(
        std::format("drift: the branch's snapshot of {} has expired, so this reads it as it is now",
                    table.text()));
  return state;
}

std::optional<Moment> moment_to_read(const Workspace& workspace, const State& state,
                                     const Arguments& arguments, bool lists_tables) {
  const std::string text = arguments.text("as_of");
  if (text.empty()) return std::nullopt;
  if (arguments.text("branch", arguments.text("change_set", kMain)) != kMain ||
      workspace.settings.default_base != kMain)
    throw Error(Exit::Usage, "--as-of reads main, since no other branch has a log of its states");
  if (lists_tables) throw Error(Exit::Usage, "--as-of cannot list the tables of an earlier time");
  return find_moment(workspace, state, text);
}

LoadMode load_mode(const Arguments& arguments) {
  const std::string mode = lower(arguments.text("mode"));
  if (mode == "upsert") return LoadMode::Upsert;
  if (!arguments.list("key").empty()) throw Error(Exit::Usage, "--key is for --mode upsert");
  return mode == "replace" ? LoadMode::Replace : LoadMode::Append;
}

CsvOptions csv_options(const Arguments& arguments) {
  CsvOptions options{.header_line = arguments.count("header_line"),
                     .keeps_empty_rows = arguments.flag("keep_empty_rows")};
  if (options.header_line == 0) throw Error(Exit::Usage, "--header-line counts from 1");
  if (const std::string quotes = arguments.text("quotes"); !quotes.empty())
    options.quotes = quotes == "csv" ? CsvOptions::Quotes::Csv : CsvOptions::Quotes::None;
  return options;
}

}  // namespace

void query(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  const ChangeSet changeset = context.change_set(arguments, workspace.settings.default_base);
  const std::string sql = decode_text(arguments.text("sql"));
  const SyntaxTree tree = parse_query(workspace.engine, sql, "query");
  const ReadQuery read =
      read_duckdb_query(workspace.engine, workspace.sources.definitions(), {sql, "query"});
  const QueryFacts& facts = read.facts;
  const TableNames names = context.table_names();
  const auto inputs = resolve_inputs(facts, names);
  std::vector<TableName> tables;
  tables.reserve(inputs.size());
  for (const Input& input : inputs) tables.push_back(input.table);
  CatalogView catalog(workspace.warehouse.catalog, workspace.settings.space, tables);
  const auto moment = moment_to_read(workspace, catalog.state(), arguments, tree.lists_tables());
  const Target target =
      resolve_target(workspace, catalog, moment ? ChangeSet{.branch = kMain} : changeset, {});
  const BranchView view(catalog, record_to_read(catalog, target, inputs));
  reply.branch =
      context.describe(changeset, target.exists ? target.record.name : view.record().base_ref);

  DuckDbSession session(workspace.engine, workspace.warehouse.storage);
  for (const auto& [spelling, table] : inputs) {
    const TableState state =
        moment ? state_at_moment(workspace.warehouse, catalog, table, *moment, workspace.report)
               : read_on_branch(view, table, workspace.report);
    session.bind_table(spelling, state, facts.filter_for(spelling));
  }
  if (tree.lists_tables()) bind_for_listing(workspace, view, names, session);
  if (context.caller().confined) session.confine();
  const Relation result = session.stage(read.query);
  reply.data = {{"columns", describe_columns(session, result)}, {"rows", Json::array()}};
  if (moment) reply.data["as_of"] = iso_time(moment->at_ms);

  if (const std::string output = arguments.text("output"); !output.empty()) {
    const fs::path path = context.caller().folder / output;
    reply.data["rows_written"] = export_rows(session, result, path, arguments.text("format"));
    reply.data["output"] = path.lexically_normal().string();
    return;
  }
  if (arguments.text("format") == "parquet")
    throw Error(Exit::Usage, "--format parquet needs --output FILE");
  auto limit = arguments.count("limit");
  if (!limit && context.caller().confined) limit = kAgentRowLimit;
  const bool is_export = arguments.text("format", "table") != "table";
  std::vector<Json> rows =
      fetch_rows(session, is_export ? with_binaries_as_text(result) : result,
                 limit.transform([](int64_t n) { return std::min(n, INT64_MAX / 4) + 1; }));
  if (limit && std::ssize(rows) > *limit) {
    rows.pop_back();
    reply.data["truncated"] = true;
    workspace.report.warn(
        std::format("the result is cut at {}; raise the limit for more", counted(*limit, "row")));
  }
  reply.data["rows"] = std::move(rows);
}

void load(Context& context, const Arguments& arguments, Reply& reply) {
  const Workspace& workspace = context.workspace();
  Strings parts = split(arguments.text("table"), '.');
  // A dot may be a part of a table's own name.
  if (const TableName whole{workspace.settings.space, arguments.text("table")};
      parts.size() > 1 &&
      std::ranges::contains(workspace.warehouse.catalog.list_around(whole.space).tables, whole))
    parts = {whole.name};
  LoadRequest request{.table = context.catalog_names().resolve(parts),
                      .mode = load_mode(arguments),
                      .key = arguments.list("key"),
                      .author = workspace.actor.author};
  if (std::ranges::contains(parts, "") || lower(request.table.name).starts_with("_reble")) {
    throw Error(Exit::Usage, std::format("'{}' cannot be a table's name", arguments.text("table")));
  }
  if (const std::string terms = arguments.text("partition_by"); !terms.empty()) {
    try {
      request.partition_by = parse_layout_terms(terms, false);
    } catch (const Error& error) {
      throw Error(Exit::Usage, std::format("--partition-by: {}", error.what()), error.hint());
    }
  }
  const Project& project = workspace.project();
  if (const Model* model =
          project.find(project.names().resolve({request.table.space, request.table.name}))) {
    throw Error(
        Exit::Usage,
        std::format("{} is the table of the model {}", model->table.text(), model->query.origin),
        "load writes input tables only; choose another name");
  }
  const TablePtr existing = workspace.warehouse.catalog.load_table(request.table);
  if (!existing)
    request.folder =
        folder_for_new_table(workspace.warehouse.catalog, workspace.load_state(), request.table);
  if (const auto owner = other_owner(workspace, existing))
    throw Error(
        Exit::Usage,
        std::format("{} is the table of a model in the project whose warehouse.namespace is {}",
                    request.table.text(), *owner),
        "load writes input tables only; choose another name, or load it from that project");
  if (const Model* model =
          project.find_inline(project.names().resolve({request.table.space, request.table.name})))
    throw Error(Exit::Usage,
                std::format("{} is the inline model {}, so no query would read such a table",
                            model->name, model->query.origin),
                "choose another name");
  for (const std::string& file : arguments.list("files"))
    request.files.emplace_back(context.input_path(file), file);
  request.root = context.config().root;
  request.allows_repeats = arguments.flag("allow_repeat");
  request.csv = csv_options(arguments);
  const LoadResult result =
      load_files(workspace.warehouse, workspace.engine, request, workspace.report);
  reply.data = {{"table", request.table.text()},
                {"rows_written", result.rows},
                {"snapshot", result.snapshot_id},
                {"load", result.id.empty() ? Json() : Json(result.id)}};
  if (request.mode == LoadMode::Upsert) reply.data["rows_replaced"] = result.replaced;
  for (const Field& column : result.created_columns)
    reply.data["created"].push_back({{"name", column.name}, {"type", column.type.text()}});
  for (const SkippedFile& file : result.skipped) reply.data["skipped"].push_back(file.name);
}

}  // namespace reble::handlers
