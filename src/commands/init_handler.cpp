#include <format>

#include "base/ids.h"
#include "commands/dbt_config.h"
#include "commands/dbt_replies.h"
#include "commands/example.h"
#include "commands/handlers.h"
#include "ingest/load.h"
#include "publish/probe.h"

namespace reble::handlers {
namespace {

// JSON's strings are YAML's too.
std::string yaml_text(const std::string& text) {
  const bool plain =
      underscored(text, "/.-:") == text && !text.ends_with(':') && !same_name(text, "null");
  return plain ? text : dump_json(text);
}

// Only the name and type are written, so that no secret is copied into the project.
std::string pyiceberg_catalog(const fs::path& root, const Environment& environment,
                              const std::string& wanted_type, Strings& assumptions) {
  PyIcebergCatalogs known = read_pyiceberg_catalogs(root, environment);
  std::erase_if(known.by_name, [&](const auto& entry) {
    return !wanted_type.empty() &&
           catalog_type(entry.second) != catalog_type({{"type", wanted_type}});
  });
  if (known.by_name.empty()) return {};
  auto chosen = known.by_name.find(lower(known.default_name));
  if (chosen == known.by_name.end()) chosen = known.by_name.find("reble");
  if (chosen == known.by_name.end()) chosen = known.by_name.begin();
  const std::string type =
      catalog_type(chosen->second).empty() ? "sql" : catalog_type(chosen->second);
  assumptions.push_back(std::format(
      "uses the PyIceberg catalog {}; --catalog sql makes a local one instead", chosen->first));
  return std::format("    type: {}\n    name: {}\n", yaml_text(type), yaml_text(chosen->first));
}

// `folder` is within the project, and empty or ends in a slash.
std::string local_catalog(const fs::path& project, const std::string& folder, Strings& assumptions,
                          Strings& ignored) {
  const fs::path root = project / folder;
  if (root.string().find_first_of("?#") != std::string::npos) {
    throw Error(Exit::Usage,
                std::format("other tools cannot open a warehouse in {}", root.string()),
                "use a folder with no '?' or '#' in its path");
  }
  assumptions.push_back(
      std::format("the catalog is {0}catalog.db and the tables are in {0}warehouse/; copies of "
                  "this project share "
                  "them",
                  folder));
  ignored.insert(ignored.end(), {"catalog.db", "warehouse/"});
  return std::format("    type: sql\n    uri: {}\n    warehouse: {}\n",
                     yaml_text("sqlite:///" + (root / "catalog.db").string()),
                     yaml_text("file://" + (root / "warehouse").string()));
}

void add_to_gitignore(const fs::path& root, const Strings& patterns) {
  const fs::path file = root / ".gitignore";
  std::string text = fs::exists(file) ? read_file(file) : "";
  for (const std::string& pattern : patterns) {
    if (std::ranges::contains(split_list(text, "\n"), pattern)) continue;
    text += (text.empty() || text.ends_with('\n') ? "" : "\n") + pattern + "\n";
  }
  write_file(file, text);
}

void load_example_data(const Workspace& workspace, const fs::path& root) {
  for (const std::string name : {"customers", "orders"}) {
    const std::string file = std::format("data/{}.csv", name);
    const TableName table{workspace.settings.space, "raw_" + name};
    if (workspace.warehouse.catalog.load_table(table)) {
      workspace.report.warn(std::format("{} exists already, and was left as it is", table.text()));
      continue;
    }
    load_files(workspace.warehouse, workspace.engine,
               {.table = table, .files = {{root / file, file}}, .root = root}, workspace.report);
  }
}

struct Proposal {
  std::string space = "default";
  std::string sections;
};

// What a profile says becomes the team's, so that nobody's own profile matters afterwards.
Proposal propose_for_dbt(const Caller& caller, const fs::path& root, Strings& assumptions) {
  const Json found =
      dbt_worker(caller.interpreter)
          ->ask(
              {{"op", "propose"},
               {"settings", {{"root", root.string()}, {"folder", root.string()}, {"target", ""}}}});
  Proposal proposal{.sections = "dbt:\n  project_dir: .\n"};
  if (found.empty()) return proposal;
  assumptions.push_back(std::format("the target {} is from {}",
                                    found.at("target").get<std::string>(),
                                    found.at("profile").get<std::string>()));
  proposal.space = optional_member<std::string>(found, "namespace").value_or(proposal.space);
  for (const char* key : {"target", "database"}) {
    if (found.at("is_shared") != true && !found.at(key).is_null())
      proposal.sections += std::format("  {}: {}\n", key, yaml_text(found.at(key)));
  }
  if (!found.at("dialect").is_null())
    proposal.sections += std::format("lineage:\n  dialect: {}\n", yaml_text(found.at("dialect")));
  return proposal;
}

Json probe_catalog(Context& context) {
  const Capabilities found = probe(context.warehouse(), context.config().branching.space);
  return {{"refs", true},
          {"transactions", found.transactions},
          {"storage_write", true},
          {"location", found.location}};
}

}  // namespace

void init(Context& context, const Arguments& arguments, Reply& reply) {
  if (arguments.flag("check")) {
    reply.data = {{"capabilities", probe_catalog(context)}};
    if (context.dbt() != nullptr) reply.data["dbt"] = dbt_account(context);
    return;
  }
  const Caller& caller = context.caller();
  const fs::path file =
      (caller.folder / (caller.config_path.empty() ? kConfigFile : caller.config_path))
          .lexically_normal();
  const fs::path root = file.parent_path();
  const bool example = arguments.flag("example");
  const std::string type = arguments.text("catalog");
  const bool is_local = example || type == "sql" || type == "sqlite";
  if (!type.empty() && type != "sqlite" && find_catalog_type(type) == nullptr)
    throw Error(Exit::Usage, std::format("the catalog type {} is not supported", type),
                catalog_choices());
  // The example never goes into a catalog that may be production.
  if (example && !type.empty() && !type.starts_with("sql"))
    throw Error(Exit::Usage, "--example makes a local catalog", "leave --catalog out");
  auto files = example ? example_files() : Properties();
  files[file.filename()] = "";
  for (const auto& [name, content] : files) {
    if (fs::exists(root / name) && !arguments.flag("yes"))
      throw Error(Exit::Usage, (root / name).string() + " exists already",
                  name == file.filename() ? "--check tries its catalog; --yes writes over it"
                                          : "--yes writes over it");
  }

  Strings assumptions;
  Strings ignored{".reble/"};
  const bool is_dbt = !example && fs::exists(root / kDbtProjectFile);
  const Proposal proposal = is_dbt ? propose_for_dbt(caller, root, assumptions)
                                   : Proposal{.sections = "lineage:\n  models_path: models\n"};
  std::string catalog =
      is_local ? "" : pyiceberg_catalog(root, caller.environment, type, assumptions);
  if (catalog.empty() && !is_local && !type.empty()) catalog = std::format("    type: {}\n", type);
  // No file of a dbt project is changed, so a folder of our own tells git to ignore it.
  if (catalog.empty() && is_dbt) files["reble-lake/.gitignore"] = "*\n";
  if (catalog.empty())
    catalog = local_catalog(root, is_dbt ? "reble-lake/" : "", assumptions, ignored);
  const bool in_git = GitCheckout::open(root) != nullptr;
  if (!in_git)
    assumptions.emplace_back(
        "this is not a git checkout, so git_sync is off and the change-set is 'local'");
  files[file.filename()] = std::format(
      "version: 1\nwarehouse:\n  catalog:\n{}  namespace: {}\n  default_base: main\n{}"
      "branching:\n  git_sync: {}\n",
      catalog, yaml_text(arguments.text("namespace", proposal.space)), proposal.sections, in_git);
  if (const auto kind = engine_named(arguments.text("engine")); kind && kind != EngineKind::DuckDb)
    files[file.filename()] += std::format("compute_policy:\n  prefer: {}\n", name_of(*kind));
  for (const auto& [name, content] : files) write_file(root / name, content);

  Json detected = Json::object();
  if (is_dbt) {
    detected["dbt"] = kDbtProjectFile;
  } else {
    add_to_gitignore(root, ignored);
    if (fs::is_directory(root / "models")) detected["models"] = "models";
    make_folder(root / "models");
  }
  reply.data = {{"config", file.string()}, {"detected", detected}, {"assumptions", assumptions}};
  context.expect_new_catalog();
  reply.data["capabilities"] = probe_catalog(context);
  if (is_dbt) reply.data["dbt"] = dbt_account(context);
  if (example) load_example_data(context.workspace(), root);
}

}  // namespace reble::handlers
