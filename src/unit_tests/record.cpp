#include "unit_tests/record.h"

#include <format>
#include <fstream>
#include <ranges>

#include "base/clock.h"
#include "base/printable.h"
#include "base/yaml.h"
#include "engine/duckdb/sql_text.h"
#include "unit_tests/sample.h"
#include "unit_tests/test_values.h"

namespace reble {
namespace {

// JSON's escapes are YAML's too.
std::string yaml_quoted(const std::string& text) { return printable(dump_json(text)); }

std::string yaml_word(const std::string& text) {
  const bool is_plain = !text.empty() && underscored(text, ".") == text &&
                        std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                        !parse_flag(text) && !same_name(text, "null");
  return is_plain ? text : yaml_quoted(text);
}

std::string yaml_value(const Type& type, const Json& value) {
  if (value.is_null()) return "null";
  if (!value.is_structured()) {
    if (!value.is_string()) return dump_json(value);
    return type.kind <= Kind::Date ? value.get<std::string>() : yaml_quoted(value);
  }
  Strings parts;
  for (const auto& [key, part] : value.items()) {
    const Field& field = type.kind == Kind::Struct ? type.fields[parts.size()] : type.fields.back();
    parts.push_back((value.is_object() ? yaml_word(key) + ": " : "") +
                    yaml_value(field.type, part));
  }
  return value.is_object() ? "{" + join(parts) + "}" : "[" + join(parts) + "]";
}

// `rows` are objects with the columns in order.
std::string yaml_rows(const Fields& columns, const std::vector<Json>& rows,
                      std::string_view indent) {
  std::string text = std::format("{}rows:{}\n", indent, rows.empty() ? " []" : "");
  for (const Json& row : rows)
    text += std::format("{}  - {}\n", indent, yaml_value({.fields = columns}, row));
  return text;
}

// So that the draft also passes where there is no catalog.
std::string yaml_types(const Fields& columns, const std::vector<Json>& rows) {
  Strings types;
  for (const Field& column : columns) {
    std::vector<WrittenValue> values;
    for (const Json& row : rows)
      values.push_back({row.at(column.name), "", column.type.kind > Kind::Date});
    const Type seems = type_of_values(values);
    if (column.type.nested() || seems.kind != column.type.kind || seems.scale != column.type.scale)
      types.push_back(yaml_word(column.name) + ": " + yaml_word(sql::type(column.type)));
  }
  return types.empty() ? "" : std::format("        types: {{{}}}\n", join(types));
}

std::string yaml_input(const InputSample& sample, const std::string& name) {
  std::vector<Json> rows;
  for (const Json& values : sample.rows) {
    Json& row = rows.emplace_back(Json::object());
    for (const auto& [position, column] : std::views::enumerate(sample.columns))
      row[column.name] = with_variants_as_text(column.type, values[position]);
  }
  return std::format("      - input: {}\n{}{}", yaml_word(name), yaml_types(sample.columns, rows),
                     yaml_rows(sample.columns, rows, "        "));
}

// What the checkout alone would not give the same value.
std::string yaml_overrides(const Model& model, int64_t now_ms, TimeRange interval) {
  Strings variables;
  for (const DefinitionPtr& used : model.uses) {
    if (used->supply != Definition::Supply::CommandLine) continue;
    const std::string& sql = used->text;
    variables.push_back(std::format(
        "{}: {}", yaml_word(used->name),
        sql.starts_with('\'') ? yaml_quoted(replace_all(sql.substr(1, sql.size() - 2), "''", "'"))
                              : used->typed));
  }
  if (model.time)
    variables.push_back(std::format(R"(start: "{}", end: "{}")",
                                    time_text(model.time->unit, interval.from_ms),
                                    time_text(model.time->unit, interval.until_ms)));
  std::string text;
  if (model.facts.clock != ClockUse::None)
    text += std::format("      clock: \"{}Z\"\n", iso_time(now_ms).substr(0, 19));
  if (!variables.empty()) text += std::format("      vars: {{{}}}\n", join(variables));
  return text.empty() ? "" : "    overrides:\n" + text;
}

std::multiset<Json> values_in(const GivenTable& table, const Field& column) {
  std::multiset<Json> values;
  for (const Json& row : table.rows) values.insert(row.at(column.name));
  return values;
}

// Without the columns that no test could expect, such as uuid().
GivenTable steady_output(const BuildSite& site, const TestPlan& plan) {
  GivenTable output = output_of(site, plan);
  const GivenTable again = output_of(site, plan);
  std::erase_if(output.columns.fields, [&](const Field& column) {
    if (values_in(output, column) == values_in(again, column)) return false;
    site.report.warn(
        std::format("{} differs from run to run, so the test leaves it out", column.name));
    for (Json& row : output.rows) row.erase(column.name);
    return true;
  });
  std::ranges::sort(output.rows, std::less());
  return output;
}

}  // namespace

RecordedTest record_unit_test(const BuildSite& site, const BranchView& view, const Model& model,
                              const TestFolder& folder) {
  if (model.kind == ModelKind::Seed)
    throw Error(std::format("{} is a seed, which has no query to test", model.name));
  if (!model.query.obstacle.empty())
    throw Error(Exit::BadModel, std::format("{}: {}", model.query.origin, model.query.obstacle),
                "unit tests run on DuckDB, whatever the model's engine");
  const std::vector<UnitTest> others = read_unit_tests(folder);
  RecordedTest recorded;
  fs::path path;
  for (int number = 1; path.empty() || fs::exists(fs::symlink_status(path)) ||
                       std::ranges::contains(others, recorded.name, &UnitTest::name);
       ++number) {
    const std::string suffix = number == 1 ? "" : std::format("_{}", number);
    recorded.name = std::format("{}_recorded{}", model.name, suffix);
    path =
        folder.path / std::format("{}{}.yml", trim(replace_all(model.name, "/", "_"), "."), suffix);
  }
  recorded.file = path.lexically_relative(folder.root);

  const int64_t now_ms = site.warehouse.clock();
  TimeRange interval;
  if (model.time) interval = {model.time->start_ms, interval_start(model.time->unit, now_ms, 1)};
  const std::vector<InputSample> samples = sample_inputs(site, view, model, interval);
  std::string text = std::format(
      "# Recorded from real rows. Check that those expected are right, and that none is private.\n"
      "unit_tests:\n  - name: {}\n    model: {}\n{}    given:{}\n",
      yaml_word(recorded.name), yaml_word(model.name), yaml_overrides(model, now_ms, interval),
      samples.empty() ? " []" : "");
  for (const InputSample& sample : samples) {
    const bool is_usual = sample.table.space == site.project().names().default_space() &&
                          !same_name(sample.table.name, "this");
    const std::string name = is_usual ? sample.table.name : sample.table.text();
    text += yaml_input(sample, name);
    recorded.given_rows.emplace_back(name, sample.rows.size());
  }
  text += "    expect:\n";
  TestPlanner planner(site, view);
  const UnitTest unfinished = tests_in(folder, path, text + "      rows: []\n").at(0);
  const GivenTable output = steady_output(site, planner.plan(unfinished));
  text += yaml_rows(output.columns.fields, output.rows, "      ");
  recorded.expected_rows = output.rows.size();

  const UnitTestResult trial = run_unit_tests(site, view, tests_in(folder, path, text)).at(0);
  if (trial.blocks())
    throw Error(std::format("no test of {} was written, since its draft does not pass: {}",
                            model.name, trial.problem()),
                "write one by hand, with the columns that stay the same");
  if (output.rows.empty())
    site.report.warn(
        std::format("{} gives no rows on the sample; add some that it keeps", model.name));
  make_folder(folder.path);
  std::ofstream file(path, std::ios::binary | std::ios::noreplace);
  if (!(file << text << std::flush)) throw Error(std::format("cannot write {}", recorded.file));
  return recorded;
}

}  // namespace reble
