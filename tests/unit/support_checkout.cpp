#include "support_checkout.h"

#include "branching/renaming.h"

namespace reble::test {

Checkout::Command::Command(Checkout& checkout)
    : report(checkout.on_event),
      sources({.project = [&checkout] { return checkout.read_project(); },
               .checks = [&checkout] { return checkout.check_files; },
               .settle = [this](Project& project) { follow_renames(workspace, project); }},
              checkout.git_),
      workspace{{checkout.reach ? checkout.reach() : checkout.lake_.warehouse(),
                 checkout.lake_.engine, sources, report, checkout.increments},
                checkout.settings,
                {checkout.user, checkout.user, checkout.leases},
                [this, &checkout] {
                  return Migrator{.warehouse = workspace.warehouse,
                                  .engine = workspace.engine,
                                  .report = report,
                                  .space = checkout.settings.space,
                                  .root = checkout.folder.path(),
                                  .settings = {.folder = checkout.folder.path() / "migrations"},
                                  .lease = checkout.leases,
                                  .user = checkout.user};
                }} {}

Checkout::Checkout(TestWarehouse& lake, Files initial)
    : files(std::move(initial)),
      lake_(lake),
      reader_(lake.engine, lake.folder.path() / "parse-cache"),
      git_(reader_, [] { return nullptr; }, {}) {}

Project Checkout::read_project() {
  std::vector<Model> models;
  models.reserve(files.size());
  for (const auto& [name, sql] : files) models.push_back(reader_.read(sql, name + ".sql"));
  return project_of(std::move(models),
                    TableNames("test", settings.space, lake_.real_catalog.list_tables()));
}

const Workspace& Checkout::workspace() {
  return commands_.emplace_back(std::make_unique<Command>(*this))->workspace;
}

RunOutcome Checkout::try_run(const std::string& changeset, const Selection& selection) {
  const Workspace& current = workspace();
  return reble::run(current, RunPlan(current, {changeset, "explicit"}, selection));
}

Strings Checkout::run(const std::string& changeset, const Selection& selection) {
  const RunOutcome outcome = try_run(changeset, selection);
  if (!outcome.errors.empty()) throw Error(outcome.errors.front());
  Strings built;
  for (const ModelResult& result : outcome.results) {
    if (result.ran) built.push_back(result.model->name);
  }
  return built;
}

BranchRecord Checkout::branch(const std::string& changeset) {
  const Workspace& current = workspace();
  CatalogView catalog = current.look();
  return resolve_target(current, catalog, {changeset, "explicit"}, current.project().tables())
      .record;
}

Promotion Checkout::promote(const std::string& changeset, bool fast_forward_only) {
  const BranchRecord record = branch(changeset);
  return reble::promote(workspace(), record,
                        {.changeset = changeset, .fast_forward_only = fast_forward_only});
}

Strings Checkout::drifted(const std::string& changeset) {
  const BranchRecord record = branch(changeset);
  const Workspace& current = workspace();
  CatalogView catalog = current.look();
  Strings tables;
  for (const Drift& drift : check_drift(current, BranchView(catalog, record))) {
    if (drift.moved) tables.push_back(short_name(current, drift.table));
  }
  return tables;
}

}  // namespace reble::test
