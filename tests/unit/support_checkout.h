#pragma once

#include "branching/run.h"
#include "project/sql_files/baseline.h"
#include "support.h"

namespace reble::test {

// One user's model files, held as text, over a test warehouse. There is no git.
class Checkout {
 public:
  // The SQL by file name, without ".sql".
  using Files = std::map<std::string, std::string>;

  explicit Checkout(TestWarehouse& lake, Files initial = {});

  // Starts a command: the models are read afresh, and earlier warnings are forgotten.
  // What an earlier command returned stays valid.
  const Workspace& workspace();
  const Project& project() { return workspace().project(); }

  RunOutcome try_run(const std::string& changeset, const Selection& selection = {});
  // The names of the models that were built. Throws the run's first error.
  Strings run(const std::string& changeset, const Selection& selection = {});
  Promotion promote(const std::string& changeset, bool fast_forward_only = false);
  // The tables that have moved on the base since the change-set's branch anchored them.
  Strings drifted(const std::string& changeset);
  // The data branch that the change-set has, or that its first run would get.
  BranchRecord branch(const std::string& changeset);
  // Those of the latest command.
  Strings warnings() { return commands_.back()->report.warnings(); }

  Files files;
  std::vector<Check> check_files;
  TempFolder folder;  // For revision files.
  BranchSettings settings;
  IncrementPolicy increments;
  std::string user = "ada";
  EventSink on_event;
  LeaseSettings leases;
  std::function<Warehouse()> reach;  // In place of the test warehouse's own catalog and storage.

 private:
  struct Command {
    explicit Command(Checkout& checkout);

    Report report;
    ProjectSources sources;
    Workspace workspace;
  };

  Project read_project();

  TestWarehouse& lake_;
  ModelReader reader_;
  SqlFilesBaseline git_;
  std::vector<std::unique_ptr<Command>> commands_;
};

}  // namespace reble::test
