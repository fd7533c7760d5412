#include "branching/test_gate.h"

#include "base/ids.h"
#include "publish/provenance.h"
#include "unit_tests/test_run.h"

namespace reble {
namespace {

constexpr size_t kTestHashDigits = 12;
constexpr size_t kRowsOfEachKind = 5;

// An inline model has no table whose change could tell of its edit.
std::string hash_of_test(const UnitTest& test, const Model* model) {
  const bool is_inline = model != nullptr && model->kind == ModelKind::Inline;
  return sha256_hex(test.text + (is_inline ? model->version.fingerprint : "") +
                    (model == nullptr || test.fault ? "broken" : ""))
      .substr(0, kTestHashDigits);
}

CheckResult as_check(const UnitTestResult& test) {
  CheckResult result{.model = test.model,
                     .check = {.name = "unit test " + test.name, .place = test.place},
                     .failing_rows = std::ssize(test.missing) + std::ssize(test.unexpected)};
  if (test.error) {
    result.problem = split(test.error->what(), '\n').front();
    if (!test.error->hint().empty()) result.problem += "; " + test.error->hint();
  }
  for (const auto& [kind, rows] :
       {std::pair("missing", &test.missing), std::pair("unexpected", &test.unexpected)}) {
    for (const Json& row : *rows | std::views::take(kRowsOfEachKind))
      result.samples.emplace_back(Json{{"(row)", kind}}).update(row);
  }
  return result;
}

}  // namespace

CheckResults run_gating_tests(const Workspace& workspace, const BranchView& view,
                              const std::set<TableName>& changed) {
  const std::set<std::string> known{std::from_range, view.catalog().state().known_checks()};
  std::vector<UnitTest> tests = workspace.unit_tests();
  std::erase_if(tests, [&](const UnitTest& test) {
    const Model* model = tested_model(workspace.project(), test.model);
    const bool is_changed =
        model != nullptr && (changed.contains(model->table) ||
                             (model->kind == ModelKind::Inline &&
                              std::ranges::any_of(model->children, [&](const Model* reader) {
                                return changed.contains(reader->table);
                              })));
    // dbt takes the columns of a test's inputs from their tables.
    const bool lacks_inputs = test.render && model != nullptr &&
                              std::ranges::any_of(model->parents, [&](const Model* parent) {
                                return rows_version(view.read(parent->table)) == 0;
                              });
    return !test.is_enabled || lacks_inputs ||
           (!is_changed && known.contains(hash_of_test(test, model)));
  });
  CheckResults results;
  for (const UnitTestResult& result : run_unit_tests(workspace, view, tests))
    results.push_back(as_check(result));
  return results;
}

Strings tests_lifted(const Workspace& workspace) {
  const TestFolder& folder = workspace.settings.tests;
  const std::string head = workspace.git().commit();
  const auto checkout =
      head.empty() || folder.path.empty() ? nullptr : GitCheckout::open(folder.root);
  const auto tracked = checkout ? checkout->tracked_path(folder.path) : std::nullopt;
  if (!tracked) return {};
  const std::vector<UnitTest> now = read_unit_tests(folder);
  const auto is_kept = [&](const UnitTest& test) {
    return test.fault || !test.is_enabled || std::ranges::contains(now, test.text, &UnitTest::text);
  };
  Strings files;
  for (const std::string& edited : checkout->uncommitted()) {
    const fs::path within = fs::path(edited).lexically_relative(*tracked);
    if (within.empty() || *within.begin() == "..") continue;
    const fs::path path = folder.path / within;
    const auto committed = path.has_extension() ? checkout->file_at(head, path) : std::nullopt;
    if (!committed) continue;
    const std::string file = path.lexically_relative(folder.root);
    const auto reads_it = [&](const UnitTest& test) {
      return std::ranges::contains(test.fixture_files, file);
    };
    if (is_yaml_file(path) ? !std::ranges::all_of(tests_in(folder, path, *committed), is_kept)
                           : std::ranges::any_of(now, reads_it))
      files.push_back(file);
  }
  return files;
}

Strings hashes_of_tests(const Workspace& workspace) {
  Strings hashes;
  for (const UnitTest& test : workspace.unit_tests())
    hashes.push_back(hash_of_test(test, tested_model(workspace.project(), test.model)));
  return hashes;
}

}  // namespace reble
