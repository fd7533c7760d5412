#pragma once

#include "iceberg/scan.h"
#include "migrations/workflows.h"
#include "support.h"

namespace reble::test {

// A folder of revisions for the namespace "default". Each method stands for one command.
class MigrationProject : public TestWarehouse {
 public:
  using Verb = MigrationRequest::Verb;

  MigrationProject();

  void write(const std::string& file, const std::string& text);
  // Writes it under the next number, and returns that version.
  std::string add(const std::string& sql);
  // These three return the versions that they dealt with.
  Strings run(const MigrationRequest& request);
  Strings migrate(Allowed allowed = {}) { return run({.allowed = std::move(allowed)}); }
  Strings rollback(int64_t steps = 1, Allowed allowed = {});
  // Adds a revision and migrates. One that is refused is deleted again.
  void apply(const std::string& sql);
  // The message with which `apply` fails, and its hint. Empty if it does not.
  std::string refusal(const std::string& sql);

  // Hands `look` the files and the records as they are now.
  void survey(const std::function<void(const Standing&)>& look);
  // "0001 applied"
  Strings statuses();
  // All that a revision can change of a table, with field ids, and its rows.
  Strings description(std::string_view name);
  // The same for every table of the namespace, by name.
  std::map<std::string, Strings> everything();
  std::string column_types(std::string_view name);
  // Main's data files, sorted.
  Strings data_files(std::string_view name);
  // Deletes the rows that have these values in the first column, with a delete file.
  void delete_by_equality(std::string_view name, const std::string& query);

  Report report;
  // Revisions reach the catalog through this one.
  Catalog* used_catalog = &catalog;
  LeaseSettings lease{.wait_ms = 0};

  [[nodiscard]] Migrator migrator(const Warehouse& through);

 private:
  fs::path revisions_ = folder.path() / "migrations";
  int added_ = 0;
};

class MigrationTest : public testing::Test, public MigrationProject {};

}  // namespace reble::test
