#include <format>

#include "commands/handlers.h"
#include "project/selector.h"
#include "unit_tests/junit.h"
#include "unit_tests/record.h"

namespace reble {
namespace {

constexpr size_t kRowsShownOfEachKind = 100;

Json test_json(const UnitTestResult& result) {
  const auto if_any = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const auto first_of = [](const std::vector<Json>& rows) {
    return std::vector(std::from_range, rows | std::views::take(kRowsShownOfEachKind));
  };
  return {{"name", result.name},
          {"model", if_any(result.model)},
          {"description", if_any(result.description)},
          {"file", result.place},
          {"status", result.status()},
          {"missing_rows", result.missing.size()},
          {"unexpected_rows", result.unexpected.size()},
          {"missing", first_of(result.missing)},
          {"unexpected", first_of(result.unexpected)},
          {"error", result.error ? Json(result.problem()) : Json()},
          {"duration_ms", result.duration_ms}};
}

std::unique_ptr<CatalogView> look_at_project(Context& context) {
  const Workspace& workspace = context.workspace();
  return std::make_unique<CatalogView>(workspace.warehouse.catalog, workspace.settings.space,
                                       workspace.project().tables());
}

// The catalog tells only the columns, so the tests can do without it.
std::unique_ptr<CatalogView> look_if_possible(Context& context) {
  const fs::path file = sqlite_file(context.config().catalog);
  if (!file.empty() && !fs::exists(file)) context.use_empty_catalog();
  try {
    return look_at_project(context);
  } catch (const Error& error) {
    if (error.code() == Exit::Interrupted || error.code() == Exit::BadModel) throw;
    context.use_empty_catalog();
    // If the project was at fault, this fails too.
    auto empty = look_at_project(context);
    context.report().warn(std::format(
        "the catalog cannot be read, so the columns come from the tests and the models' SQL: {}",
        error.what()));
    return empty;
  }
}

// Empty for none.
fs::path junit_path(Context& context, const Arguments& arguments) {
  const std::string given = arguments.text("junit");
  if (given.empty()) return {};
  fs::path path = context.input_path(given);
  // An agent's reading tool must not be a way to write over the project's files.
  if (context.caller().confined && (path.extension() != ".xml" || fs::exists(path)))
    throw Error(Exit::Usage, std::format("{} must be a new file that ends in .xml", given));
  return path;
}

void record_test(const Workspace& workspace, const BranchView& view, const std::string& name,
                 Reply& reply) {
  const Model* model = tested_model(workspace.project(), name);
  if (model == nullptr)
    throw unknown_name("", "there is no model called " + name, name,
                       names_of(workspace.project().with_inline_models()));
  const RecordedTest recorded = record_unit_test(workspace, view, *model, workspace.settings.tests);
  Json given = Json::object();
  for (const auto& [input, rows] : recorded.given_rows) given[input] = rows;
  reply.data = {{"recorded", recorded.file},
                {"name", recorded.name},
                {"model", model->name},
                {"given_rows", given},
                {"expected_rows", recorded.expected_rows}};
}

std::vector<UnitTest> selected_tests(const Workspace& workspace, const Strings& selectors) {
  std::vector<UnitTest> tests = workspace.unit_tests();
  if (selectors.empty()) return tests;
  Selected selected = select_models(workspace.project(), selectors);
  selected.models.insert_range(selected.inline_models);
  // One whose model cannot be told may be of any.
  std::erase_if(tests, [&](const UnitTest& test) {
    const Model* model = tested_model(workspace.project(), test.model);
    return model != nullptr && !selected.models.contains(model);
  });
  return tests;
}

void test(Context& context, const Arguments& arguments, Reply& reply) {
  const std::string to_record = arguments.text("record");
  if (!to_record.empty() && (!arguments.list("models").empty() || !arguments.text("junit").empty()))
    throw Error(Exit::Usage, "--record cannot go with --models or --junit");
  if (!to_record.empty() && context.config().dbt)
    throw Error(Exit::Usage, "--record writes no file into a dbt project",
                "write the test under unit_tests: in the model's YAML");
  const fs::path junit = junit_path(context, arguments);
  const auto seen = to_record.empty() ? look_if_possible(context) : look_at_project(context);
  const Workspace& workspace = context.workspace();
  const ChangeSet changeset = context.change_set(arguments, workspace.settings.default_base);
  CatalogView& catalog = *seen;
  const Target target = resolve_target(workspace, catalog, changeset, {});
  if (target.named && catalog.state().table().stored())
    handlers::require_known(context, catalog, target);
  const BranchView view(catalog, target.record);
  reply.branch =
      context.describe(changeset, target.exists ? target.record.name : target.record.base_ref);
  if (!to_record.empty()) {
    record_test(workspace, view, to_record, reply);
    return;
  }
  const Stopwatch stopwatch;
  const UnitTestResults results = run_unit_tests(
      workspace, view, selected_tests(workspace, handlers::chosen_models(context, arguments)));
  reply.data = {{"tests", Json::array()}, {"duration_ms", stopwatch.elapsed_ms()}};
  Strings failures;
  for (const UnitTestResult& result : results) {
    reply.data["tests"].push_back(test_json(result));
    if (!result.blocks()) continue;
    failures.push_back(
        result.error ? result.problem()
                     : std::format("{}: {} has {}", result.place, result.name, result.problem()));
  }
  if (!failures.empty())
    reply.errors.emplace_back(
        Exit::Blocked,
        std::format("{} failed\n  {}", counted(std::ssize(failures), "unit test"),
                    join(failures | std::views::take(10), "\n  ")),
        "mend the model or the test");
  if (junit.empty()) return;
  write_file(junit, junit_xml(results));
  reply.data["junit"] = junit.string();
}

}  // namespace

Command test_command() {
  using enum Parameter::Type;
  return {.name = "test",
          .summary = "Run the models' unit tests, which need no data",
          .job = job::kChange,
          .example = "reble test --models orders --junit report.xml",
          .manual =
              "Tests are in tests/*.yml, in the shape of dbt's unit_tests: each has a name, a "
              "model, given (a list of input and rows) and expect (rows), with only the columns "
              "that matter, and may have overrides with vars and clock. They run the checkout's "
              "SQL, read no table's rows and change no table. Returns tests[] with name, model, "
              "status (passed, failed, error or skipped), the missing and unexpected rows, and "
              "error. Exit code 4 means that one would stop a promote.",
          .parameters = on_a_branch(
              {{"models", "--models", List, "Only the tests of these models, written as for run."},
               selection("The same, as for run"),
               {"junit", "--junit", Text, "Also write the results to this file, as JUnit XML."},
               {"record", "--record", Text,
                "Run no test, but draft one for this model in a new file, from a few real rows of "
                "its inputs."}}),
          .handler = test};
}

}  // namespace reble
