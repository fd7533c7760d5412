#pragma once

#include "dbt/compilation.h"
#include "dbt/entry_reader.h"
#include "dbt/selection.h"
#include "project/placement.h"
#include "project/project.h"
#include "unit_tests/unit_test.h"

namespace reble {

// What reble.yml says of a dbt project.
struct DbtSettings {
  fs::path folder;
  std::string target;
  std::string database;
  std::string views = "table";
  Strings excluded;  // Selectors.
};

// The loader for a dbt project. Its models and checks call back into it, so it must outlive them.
class DbtProject {
 public:
  DbtProject(Engine& engine, DbtSettings settings, Placement placement,
             std::unique_ptr<DbtCompilation> compilation);

  Project project(TableNames names);
  // With each ephemeral model as a table of its own, for lineage.
  Project layers(TableNames names);
  // The ephemeral models, so that a query can name them.
  DefinitionList inline_models();
  // These two leave out what the settings exclude.
  std::vector<Check> checks(const TableNames& tables);
  std::vector<UnitTest> unit_tests();

  // The name in our project of each model, seed and snapshot, by its id in dbt's.
  const Properties& names();
  const DbtGraph& graph();
  [[nodiscard]] const DbtSettings& settings() const { return settings_; }
  DbtCompilation& compilation() { return *compilation_; }
  DbtEntryReader& reader() { return reader_; }

 private:
  std::vector<Model> read_models();
  Model read_model(const Json& entry, const std::map<std::string, DefinitionPtr>& inlined);
  DefinitionPtr as_definition(const Json& entry, std::string text);
  [[nodiscard]] std::string name_of_table(const Json& table) const;
  DbtGraph::Ids excluded_tests();

  Engine& engine_;
  DbtSettings settings_;
  Placement placement_;
  std::unique_ptr<DbtCompilation> compilation_;
  DbtEntryReader reader_;
  std::optional<Properties> names_;
  std::optional<DbtGraph> graph_;
};

}  // namespace reble
