#pragma once

#include "project/project_query.h"
#include "unit_tests/input_columns.h"

// Joins a test to its model. Planning is for one thread, and a plan can then be run on any.
namespace reble {

// A model's query, with one choice of variables and of inline models that are given rows.
struct TestedQuery {
  ReadQuery read;
  SyntaxTree tree;
  std::vector<Input> inputs;
  std::set<std::string> words;  // See column_words.

  // Each table's columns after add_needed_columns, by what was known of them before it.
  mutable std::map<std::string, std::vector<Fields>> needed;
  mutable std::mutex mutex;
};

struct PlannedFixture {
  const Fixture* fixture = nullptr;  // Null: no rows.
  std::optional<ReadQuery> query;
};

struct PlannedInput {
  std::string name;
  GivenTable table;
  PlannedFixture rows;
  Fields stated_types;
};

struct TestInterval {
  TimeUnit unit = TimeUnit::Day;
  TimeRange range;
};

struct TestPlan {
  const UnitTest& test;
  const Model& model;
  const TestedQuery& query;
  std::optional<TestInterval> interval;
  std::vector<PlannedInput> inputs;
  PlannedFixture expected;
};

// Stored or inline. Null if there is none.
const Model* tested_model(const Project& project, const std::string& name);

class TestPlanner {
 public:
  TestPlanner(const BuildSite& site, const BranchView& view) : site_(site), catalog_(site, view) {}

  // It points into the test and the planner. Throws Error, naming file and line.
  TestPlan plan(const UnitTest& test);

 private:
  const TestedQuery& query_for(const Model& model, const Definitions& definitions,
                               const std::string& differences, bool has_interval);
  PlannedFixture planned(const Fixture& fixture, const Definitions& definitions, bool has_interval);
  Fields stated_types(const Fixture& fixture);

  const BuildSite& site_;
  InputCatalog catalog_;
  std::map<std::tuple<const Model*, std::string, bool>, TestedQuery> queries_;
  std::map<std::string, Type> types_;
};

}  // namespace reble
