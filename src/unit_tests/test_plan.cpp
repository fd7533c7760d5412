#include "unit_tests/test_plan.h"

#include <format>
#include <ranges>

#include "base/printable.h"
#include "base/threads.h"
#include "project/view_inputs.h"

namespace reble {
namespace {

// Later than the rows of any test, and near enough for a query that lists each day.
constexpr const char* kDefaultIntervalEnd = "2100";

bool is_interval_edge(const Model& model, const std::string& name) {
  return (model.time || model.kind == ModelKind::Inline) &&
         (same_name(name, "start") || same_name(name, "end"));
}

std::optional<TestInterval> interval_for(const Model& model, const UnitTest& test) {
  std::map<std::string, int64_t> edges;
  TimeUnit unit = model.time ? model.time->unit : TimeUnit::Day;
  for (const auto& [name, sql, written] : test.variables) {
    if (!is_interval_edge(model, name)) continue;
    try {
      const std::string text = shown(written.value);
      const int64_t ms = edges[lower(name)] = parse_period(text).from_ms;
      if (!model.time && text.contains(':')) unit = TimeUnit::Hour;
      if (interval_start(unit, ms) != ms)
        throw Error(std::format("{} is not the start of a whole {}", text, name_of(unit)));
    } catch (const Error& error) {
      throw error.at(written.place);
    }
  }
  if (edges.contains("start")) edges.emplace("end", interval_start(unit, edges["start"], 1));
  if (model.time)
    edges.insert(
        {{"start", model.time->start_ms}, {"end", parse_period(kDefaultIntervalEnd).from_ms}});
  if (!edges.contains("start")) return std::nullopt;
  return TestInterval{unit, {edges.at("start"), edges.at("end")}};
}

void refuse_unknown_variables(const UnitTest& test, const Model& model, const Definitions& known) {
  for (const TestVariable& given : test.variables) {
    if (is_interval_edge(model, given.name) || known.find(Definition::Kind::Variable, given.name))
      continue;
    Strings names;
    for (const DefinitionPtr& other : known.all(Definition::Kind::Variable))
      names.push_back(other->name);
    if (model.time) names.insert(names.end(), {"start", "end"});
    throw unknown_name(given.written.place, "there is no variable " + given.name, given.name,
                       names);
  }
}

// As a query would mean it, and failing that, by its last part alone.
std::optional<TableName> table_meant(const GivenInput& given, const Model& model,
                                     const std::set<TableName>& tables, const TableNames& names) {
  if (given.name.empty())
    return tables.contains(model.table) ? model.table : std::optional<TableName>();
  std::vector<TableName> alike;
  for (const TableName& table : tables) {
    if (same_name(table.text(), join(given.name, "."))) return table;
    if (same_name(table.name, given.name.back())) alike.push_back(table);
  }
  if (alike.size() == 1 && (given.is_source || given.name.size() == 1)) return alike[0];
  try {
    const TableName table = names.resolve(given.name);
    return tables.contains(table) ? std::optional(table) : std::nullopt;
  } catch (const Error& error) {
    throw error.at(given.fixture.place);
  }
}

std::string label_of(const TableName& table, const TableNames& names) {
  return table.space == names.default_space() ? table.name : table.text();
}

// The inline models that it has written out, at any depth.
std::set<TableName> inline_tables(const Project& project, const Model& model) {
  std::set<TableName> tables;
  for (const Model* other : project.inline_models()) {
    if (other != &model &&
        std::ranges::contains(model.uses, other->query.origin, &Definition::file))
      tables.insert(other->table);
  }
  return tables;
}

}  // namespace

const Model* tested_model(const Project& project, const std::string& name) {
  const ModelList models = project.with_inline_models();
  ModelList alike;
  for (const Model* model : models) {
    if (same_name(model->name, name) || same_name(model->table.text(), name)) return model;
    if (same_name(model->table.name, name)) alike.push_back(model);
  }
  return alike.size() == 1 ? alike[0] : nullptr;
}

const TestedQuery& TestPlanner::query_for(const Model& model, const Definitions& definitions,
                                          const std::string& differences, bool has_interval) {
  const std::tuple key{&model, differences, has_interval};
  if (const auto known = queries_.find(key); known != queries_.end()) return known->second;
  ReadQuery read =
      differences.empty() && model.kind != ModelKind::Inline
          ? ReadQuery{model.query, model.facts}
          : read_query(site_.engine, definitions, model.text(), model.query.origin, has_interval);
  read = ViewInputs(site_.engine, site_.warehouse.catalog, site_.project().names())
             .written_out(std::move(read));
  if (!read.query.obstacle.empty())
    throw Error(std::format("{}: {}", model.query.origin, read.query.obstacle),
                "unit tests run on DuckDB, whatever the model's engine");
  SyntaxTree tree = parse_query(site_.engine, read.query.sql, model.query.origin);
  std::vector<Input> inputs = resolve_inputs(read.facts, site_.project().names());
  TestedQuery& query = queries_[key];
  query.words = column_words(tree);
  query.read = std::move(read);
  query.tree = std::move(tree);
  query.inputs = std::move(inputs);
  return query;
}

PlannedFixture TestPlanner::planned(const Fixture& fixture, const Definitions& definitions,
                                    bool has_interval) {
  if (fixture.sql.empty()) return {&fixture};
  ReadQuery read = read_query(site_.engine, definitions, fixture.sql, fixture.file, has_interval);
  if (!read.facts.tables.empty())
    throw Error(std::format("{}: these rows are read from the table {}", fixture.place,
                            join(read.facts.tables[0], ".")),
                "a test reads no table; select the values themselves");
  return {&fixture, std::move(read)};
}

Fields TestPlanner::stated_types(const Fixture& fixture) {
  Fields columns;
  for (const auto& [name, written] : fixture.types) {
    const std::string text = shown(written.value);
    if (!types_.contains(text)) {
      const std::string sql = std::format("SELECT CAST(NULL AS {})", text);
      Fields described;
      try {
        parse_query(site_.engine, sql, written.place);
        described = DuckDbSession(site_.engine, site_.warehouse.storage).describe(sql);
      } catch (const Error&) {
        throw_if_interrupted();
      }
      if (described.size() != 1 || written.value.is_null())
        throw Error(std::format("{}: {} is not a type", written.place, text),
                    "write it as DuckDB does, and in quotes if it has a comma: 'DECIMAL(9, 2)'");
      types_[text] = described[0].type;
    }
    columns.push_back({.name = name, .type = types_.at(text)});
  }
  return columns;
}

TestPlan TestPlanner::plan(const UnitTest& test) {
  if (test.fault) throw Error(*test.fault);
  const Project& project = site_.project();
  const TableNames& names = project.names();
  const Model* model = tested_model(project, test.model);
  if (model == nullptr)
    throw unknown_name(test.model_place, "there is no model called " + test.model, test.model,
                       names_of(project.with_inline_models()));

  if (model->kind == ModelKind::Seed)
    throw Error(
        std::format("{}: {} is a seed, which has no query to test", test.model_place, model->name));

  Definitions definitions = site_.sources.definitions();
  refuse_unknown_variables(test, *model, definitions);
  const auto interval = interval_for(*model, test);
  DefinitionList overrides;
  for (const TestVariable& given : test.variables) {
    if (!interval || !is_interval_edge(*model, given.name))
      overrides.push_back(variable(given.name, given.sql));
  }
  for (const DefinitionPtr& value : overrides) definitions.set(value);
  const Definitions for_fixtures = definitions;

  std::string differences = digest_of(overrides);
  const std::set<TableName> written_out = inline_tables(project, *model);
  std::set<TableName> readable = written_out;
  for (const Input& input : model->inputs) readable.insert(input.table);
  if (has_memory(model->kind)) readable.insert(model->table);
  std::map<TableName, const Fixture*> given_rows;
  for (const GivenInput& given : test.given) {
    const std::string name = given.name.empty() ? "its own table" : join(given.name, ".");
    const auto table = table_meant(given, *model, readable, names);
    if (!table) {
      Strings known;
      for (const TableName& other : readable) known.push_back(label_of(other, names));
      throw unknown_name(given.fixture.place, std::format("{} does not read {}", model->name, name),
                         name, known);
    }
    if (!given_rows.emplace(*table, &given.fixture).second)
      throw Error(std::format("{}: {} is given twice", given.fixture.place, name));
    if (!written_out.contains(*table)) continue;
    definitions.remove_inline(table->space, table->name);
    differences += "\n" + table->text();
  }

  TestPlan plan{test, *model, query_for(*model, definitions, differences, interval.has_value()),
                interval};
  std::map<TableName, std::vector<Strings>> spellings;
  for (const auto& [spelling, table] : plan.query.inputs) spellings[table].push_back(spelling);
  // Rows that the query does not read are still checked.
  if (given_rows.contains(model->table)) spellings.try_emplace(model->table);
  for (const auto& [table, fixture] : given_rows) {
    if (!spellings.contains(table))
      throw Error(std::format("{}: {} is read only by an inline model that is given rows itself",
                              fixture->place, label_of(table, names)),
                  "give rows for the inline model, or for its inputs");
  }
  for (const auto& [table, spelt] : spellings) {
    PlannedInput& input = plan.inputs.emplace_back(label_of(table, names),
                                                   GivenTable{spelt, catalog_.columns_of(table)});
    if (const auto fixture = given_rows.find(table); fixture != given_rows.end()) {
      input.rows = planned(*fixture->second, for_fixtures, interval.has_value());
      input.stated_types = stated_types(*fixture->second);
    } else if (table != model->table) {
      throw Error(std::format("{}: {} reads {}, which the test does not give", test.place,
                              model->name, input.name),
                  std::format("add to given: - {{input: {}, rows: []}}", input.name));
    }
  }
  plan.expected = planned(test.expected, for_fixtures, interval.has_value());
  return plan;
}

}  // namespace reble
