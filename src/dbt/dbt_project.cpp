#include "dbt/dbt_project.h"

#include <format>

#include "project/sql_files/loader.h"

namespace reble {
namespace {

bool is_ephemeral(const Json& entry) { return entry.at("kind") == "inline"; }

Check check_of_constraint(const Json& constraint, const std::string& file) {
  static const std::map<std::string, Check::Kind> kinds{{"not_null", Check::Kind::NotNull},
                                                        {"unique", Check::Kind::Unique},
                                                        {"references", Check::Kind::References},
                                                        {"check", Check::Kind::Expression}};
  const std::string kind = constraint.at("kind");
  Check check{.kind = kinds.at(kind),
              .place = file,
              .columns = constraint.at("columns"),
              .other_table = constraint.value("table", Strings()),
              .other_columns = constraint.value("to", Strings()),
              .sql = constraint.value("sql", "")};
  check.name = std::format("{}({}{})", kind, join(check.columns), check.sql);
  return check;
}

std::optional<int64_t> in_millis(const Json& seconds) {
  return seconds.is_null() ? std::nullopt : std::optional(seconds.get<int64_t>() * 1000);
}

// An ephemeral model has no table, so dbt lets it have the name of one, or of another.
std::set<std::string> hidden_ephemerals(const Json& models, const Json& sources) {
  std::map<std::string, int> uses;
  for (const Json* list : {&models, &sources}) {
    for (const Json& entry : *list) ++uses[lower(table_in(entry.at("table")).text())];
  }
  std::set<std::string> ids;
  for (const Json& entry : models) {
    if (is_ephemeral(entry) && uses.at(lower(table_in(entry.at("table")).text())) > 1)
      ids.insert(entry.at("id").get<std::string>());
  }
  return ids;
}

}  // namespace

DbtProject::DbtProject(Engine& engine, DbtSettings settings, Placement placement,
                       std::unique_ptr<DbtCompilation> compilation)
    : engine_(engine),
      settings_(std::move(settings)),
      placement_(std::move(placement)),
      compilation_(std::move(compilation)),
      reader_(engine, compilation_->environment(), compilation_->cache_folder() / "parsed-models") {
}

std::string DbtProject::name_of_table(const Json& table) const {
  return placement_.name_of(table_in(table).text(), {});
}

const Properties& DbtProject::names() {
  if (names_) return *names_;
  const Json& project = compilation_->project();
  const auto hidden = hidden_ephemerals(project.at("models"), project.at("sources"));
  Properties found;
  for (const Json& entry : project.at("models")) {
    const TableName table = table_in(entry.at("table"));
    if (hidden.contains(entry.at("id"))) continue;
    if (!can_be_table_name(table.name) || !can_be_namespace(table.space))
      throw Error(Exit::BadModel,
                  std::format("{}: '{}' in the schema '{}' cannot be a table's name",
                              entry.at("file").get<std::string>(), table.name, table.space),
                  "give it an alias with no '.' or '/', and no _reble at the start");
    found[entry.at("id")] = name_of_table(entry.at("table"));
  }
  return names_.emplace(std::move(found));
}

const DbtGraph& DbtProject::graph() {
  if (graph_) return *graph_;
  return graph_.emplace(compilation_->graph(), names(),
                        settings_.folder.lexically_relative(engine_.options().file_search_path));
}

DefinitionPtr DbtProject::as_definition(const Json& entry, std::string text) {
  const TableName table = table_called(names().at(entry.at("id")), placement_.default_space);
  return define({.kind = Definition::Kind::Inline,
                 .name = table.name,
                 .space = table.space,
                 .text = std::move(text),
                 .file = entry.at("file")});
}

DefinitionList DbtProject::inline_models() {
  DefinitionList definitions;
  for (const Json& entry : compilation_->project().at("models")) {
    if (!is_ephemeral(entry) || !names().contains(entry.at("id"))) continue;
    const bool is_known = !entry.contains("late") && !entry.contains("refusal") &&
                          engine_.options().dialect == kDuckDbDialect;
    definitions.push_back(as_definition(
        entry, is_known
                   ? entry.at("sql").get<std::string>()
                   : "SELECT error('this ephemeral model can be run only within its readers')"));
  }
  return definitions;
}

Model DbtProject::read_model(const Json& entry,
                             const std::map<std::string, DefinitionPtr>& inlined) {
  DefinitionList uses;
  Strings files;
  for (const std::string id : entry.at("inlines")) {
    if (inlined.contains(id)) files.push_back(uses.emplace_back(inlined.at(id))->file);
  }
  Model model = reader_.read(entry, files);
  model.name = names().at(entry.at("id"));
  model.uses = std::move(uses);
  model.likely_key = entry.at("key");
  model.description = entry.at("description");
  model.column_descriptions = entry.at("columns");
  model.tags = entry.at("tags");
  model.has_typed_vars = entry.at("has_typed_vars");
  model.passed_over = entry.value("passed_over", Strings());
  for (const Json& constraint : entry.at("constraints"))
    model.checks.push_back(check_of_constraint(constraint, model.query.origin));
  if (entry.contains("late") && !model.refusal)
    model.render = [this, &entry, files](const AskWarehouse& ask) {
      Json rendering = entry;
      rendering.erase("late");
      rendering.update(compilation_->render(entry.at("id"), ask));
      return reader_.read(rendering, files);
    };
  return model;
}

std::vector<Model> DbtProject::read_models() {
  // A reader's build records them, so that a diff can run them as they were.
  std::map<std::string, DefinitionPtr> inlined;
  for (const Json& entry : compilation_->project().at("models")) {
    if (is_ephemeral(entry) && names().contains(entry.at("id")))
      inlined[entry.at("id")] = as_definition(entry, reader_.read(entry).record);
  }
  std::vector<Model> models;
  for (const Json& entry : compilation_->project().at("models")) {
    if (names().contains(entry.at("id"))) models.push_back(read_model(entry, inlined));
  }
  reader_.save_cache();
  return models;
}

Project DbtProject::project(TableNames names) {
  return project_of(read_models(), std::move(names));
}

Project DbtProject::layers(TableNames names) {
  std::vector<Model> models = read_models();
  for (Model& model : models) {
    if (model.kind == ModelKind::Inline) model.kind = ModelKind::Table;
    for (const DefinitionPtr& used : model.uses)
      model.facts.tables.push_back({used->space, used->name});
  }
  return project_of(std::move(models), std::move(names));
}

// As in dbt, a test goes with any node that it reads.
DbtGraph::Ids DbtProject::excluded_tests() {
  if (settings_.excluded.empty()) return {};
  Strings idle;
  const DbtGraph::Ids excluded = graph().select(settings_.excluded, idle);
  return graph().descendants(excluded, 1);
}

std::vector<Check> DbtProject::checks(const TableNames& tables) {
  const DbtGraph::Ids excluded = excluded_tests();
  std::vector<Check> checks;
  const auto add = [&](const Json& entry, Check check) {
    if (excluded.contains(entry.at("id"))) return;
    check.name = entry.at("name");
    check.place = entry.at("place");
    for (const Json& table : entry.at("reads")) check.reads.push_back(tables.resolve(table));
    checks.push_back(std::move(check));
  };
  for (const Json& entry : compilation_->tests().at("tests")) {
    const auto render = [this, &entry](const AskWarehouse& ask) -> MeasuredCheck {
      if (entry.contains("refusal")) throw Error(entry.at("refusal").get<std::string>());
      const Json queries =
          entry.contains("late") ? compilation_->render(entry.at("id"), ask) : entry;
      return {queries.at("sql"), queries.at("verdict")};
    };
    add(entry,
        {.kind = Check::Kind::Measured,
         .is_warning = entry.at("is_warning"),
         .sql = entry.value("verdict", entry.value("late", "")),
         .model = property(names(), optional_member<std::string>(entry, "model").value_or("")),
         .render = render});
  }
  for (const Json& entry : compilation_->tests().at("freshness")) {
    const AgeRule age{in_millis(entry.at("warn_seconds")), in_millis(entry.at("error_seconds"))};
    add(entry, {.kind = Check::Kind::Age,
                .is_warning = !age.error_ms,
                .sql = entry.value("sql", ""),
                .age = age});
  }
  return checks;
}

std::vector<UnitTest> DbtProject::unit_tests() {
  const DbtGraph::Ids excluded = excluded_tests();
  std::vector<UnitTest> tests;
  for (const Json& entry : compilation_->tests().at("unit_tests")) {
    const std::string id = entry.at("id");
    if (excluded.contains(id)) continue;
    tests.push_back({.name = entry.at("name"),
                     .model = property(names(), entry.at("model").get<std::string>()),
                     .description = entry.at("description"),
                     .file = entry.at("file"),
                     .place = entry.at("place"),
                     .text = entry.at("digest"),
                     .render = [this, id](const AskWarehouse& ask) -> std::string {
                       return compilation_->render(id, ask).at("sql");
                     }});
  }
  return tests;
}

}  // namespace reble
