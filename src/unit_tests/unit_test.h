#pragma once

#include <map>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "project/late_sql.h"

// Unit tests as their files state them. Nothing here is checked against a model yet.
namespace reble {

inline constexpr const char* kDefaultTestClock = "2025-01-01T00:00:00+00:00";
inline constexpr size_t kMaxFixtureRows = 10'000;

// A value as it is written. Each scalar is text, until its column's type gives it a meaning.
struct WrittenValue {
  Json value;
  std::string place;  // "tests/orders.yml:7"
  bool is_quoted = false;
};

using WrittenValues = std::vector<std::pair<std::string, WrittenValue>>;  // By name.

// The rows of an input, or those that are expected.
struct Fixture {
  std::string place;
  std::vector<WrittenValues> rows;
  WrittenValues header;  // A CSV's names, which count even without rows.
  std::string sql;       // In place of rows. It starts at the top of `file`.
  std::string file;
  WrittenValues types;  // For the columns whose types nothing else tells.
};

struct GivenInput {
  Strings name;  // Empty for `this`.
  // Written as source('a', 'b'), whose first part need not be a namespace.
  bool is_source = false;
  Fixture fixture;
};

struct TestVariable {
  std::string name;
  std::string sql;
  WrittenValue written;
};

struct UnitTest {
  std::string name;
  std::string model;
  std::string description;
  std::string file;
  std::string place;
  std::string model_place;
  std::vector<GivenInput> given;
  Fixture expected;
  std::string clock = kDefaultTestClock;
  std::vector<TestVariable> variables;
  Strings fixture_files;
  bool is_enabled = true;
  std::string text;  // All that it states, with its fixture files, to tell an edit by.
  // Why it, or its whole file, cannot be read. It then counts as a test that cannot be run.
  std::optional<Error> fault;
  // In place of `given` and `expected`, for one that dbt writes: a query with the rows of both
  // sides, whose last column is 'actual' or 'expected'.
  std::function<std::string(const AskWarehouse&)> render;
};

struct TestFolder {
  fs::path root;  // Files are named from here in messages.
  fs::path path;
};

// Those of every YAML file at any depth that has `unit_tests:`. Other files are passed over.
std::vector<UnitTest> read_unit_tests(const TestFolder& folder);

// Those that a file of that folder would have with this content.
std::vector<UnitTest> tests_in(const TestFolder& folder, const fs::path& path,
                               const std::string& bytes);
bool is_yaml_file(const fs::path& path);

// An error at a place, whose hint is the known name that was probably meant, or else all of them.
Error unknown_name(const std::string& place, const std::string& problem, const std::string& name,
                   const Strings& known);

}  // namespace reble
