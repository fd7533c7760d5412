#include "branching/lost_models.h"

#include <format>

#include "branching/forgetting.h"
#include "branching/lifecycle.h"
#include "branching/other_projects.h"
#include "build/memory/columns.h"
#include "publish/departures.h"
#include "publish/provenance.h"

namespace reble {

bool is_declared_input(const Workspace& workspace, const TableName& table) {
  return names_table(workspace, workspace.settings.declared_inputs, table);
}

namespace {

// Git's history is read under today's `namespaces`, so it never shows a model in the namespace that
// its folder used to have.
bool has_moved(const Workspace& workspace, const Table& table) {
  const Project& project = workspace.project();
  const ModelVersion version =
      last_promoted(table.metadata, workspace.settings.default_base)->version;
  return std::ranges::any_of(
      project.names().models_named(table.name.name), [&](const TableName& name) {
        const Model* model = project.find(name);
        return model != nullptr &&
               (model->version.same_as(version) ||
                workspace.git().has_taken_in(*model, version, std::nullopt, {}) == true);
      });
}

}  // namespace

std::optional<Error> frozen_input(const Workspace& workspace, const BranchView& view,
                                  const TableName& table, const std::string& reader) {
  if (workspace.project().find(table) != nullptr) return std::nullopt;
  // The two names of a renamed model stand for one another until its promote.
  const ModelList& models = workspace.project().models();
  if (const auto renamed = std::ranges::find(models, table, &Model::moves_to);
      renamed != models.end())
    return Error(Exit::BadModel,
                 std::format("{} reads {}, which is renamed", reader,
                             short_name(workspace, (*renamed)->table)),
                 std::format("read {} in its place", short_name(workspace, table)));
  if (is_retired(TableState::at_ref(view.catalog().table(table), kMain)))
    return Error(Exit::BadModel, std::format("{} reads {}, which is retired", reader, table.name),
                 std::format("read another table; reble log {} shows the promote that retired it",
                             short_name(workspace, table)));
  if (is_declared_input(workspace, table)) return std::nullopt;
  // Another project keeps its own models up to date.
  if (const TablePtr stored = view.catalog().table(table);
      !stored || !is_own_table(workspace, *stored))
    return std::nullopt;
  const std::string& base = workspace.settings.default_base;
  if (!was_made_by_model(TableState::at_ref(view.catalog().table(table), base), base))
    return std::nullopt;
  return Error(
      Exit::BadModel,
      std::format("{} reads {}, whose model is not in this checkout, so nothing would keep "
                  "that table up to date",
                  reader, short_name(workspace, table)),
      std::format("read the model that replaced it, or restore its file (git pull, if it is a "
                  "colleague's); to go on reading the table as it is, list {} under lineage.inputs "
                  "in reble.yml",
                  short_name(workspace, table)));
}

void refuse_frozen_inputs(const Workspace& workspace, const BranchView& view) {
  for (const Model* model : workspace.project().models()) {
    for (const auto& [spelling, table] : model->inputs) {
      if (const auto error = frozen_input(workspace, view, table, model->name))
        throw error->at(model->place_naming(spelling.back()));
    }
  }
}

void refuse_leaving_memory(const Workspace& workspace, const BranchView& view, const Model& model) {
  // dbt starts afresh under a new name, and leaves the old table as it is.
  if (!has_memory(model.kind) || model.step || rows_version(view.base(model.table)) != 0) return;
  for (const TablePtr& table : tables_without_model(workspace)) {
    if (!same_name(table->name.name, model.table.name) ||
        is_declared_input(workspace, table->name) ||
        !last_promoted(table->metadata, workspace.settings.default_base)->memory)
      continue;
    throw Error(
        Exit::BadModel,
        std::format("{}:{}: {} would start empty, without the rows that {} remembers",
                    model.query.origin, model.name_line, model.table.text(), table->name.text()),
        std::format("to keep them, add '-- renamed_from: {0}'; to leave them where they are, "
                    "list {0} under lineage.inputs in reble.yml",
                    table->name.text()));
  }
}

bool holds_foreign_rows(const Workspace& workspace, const BranchView& view, const Model& model) {
  const TableState base = view.base(model.table);
  if (model.is_from_dbt() && may_take_over(workspace, model.table)) return false;
  // A snapshot's own columns show whose table it is, and its steps remove no row.
  if (model.step && model.kind == ModelKind::History && remembered_state(view, model) &&
      find_named(base.schema().fields, model.step->snapshot.names.at("scd_id")) != nullptr)
    return false;
  // Once declared an input, it may have been filled by others for months.
  return has_rows_of_no_model(base, view.record().base_ref) ||
         (is_declared_input(workspace, model.table) && rows_version(base) != 0 &&
          !provenance_of(base));
}

std::vector<TablePtr> tables_of_unseen_models(const Workspace& workspace) {
  std::vector<TablePtr> tables = tables_without_model(workspace);
  std::erase_if(tables, [&](const TablePtr& table) {
    return is_declared_input(workspace, table->name) ||
           workspace.git().ever_had(short_name(workspace, table->name)) == true ||
           has_moved(workspace, *table);
  });
  return tables;
}

std::optional<Error> report_unrefreshed(const Workspace& workspace, bool is_nightly) {
  const std::string& base = workspace.settings.default_base;
  const std::vector<TablePtr> tables = tables_of_unseen_models(workspace);
  if (tables.empty()) return std::nullopt;
  std::map<std::string, int64_t> rows_now;
  for (const TablePtr& table :
       workspace.warehouse.catalog.load_tables(workspace.project().tables())) {
    if (table) rows_now[table->name.text()] = rows_version(TableState::at_ref(table, base));
  }
  Strings stale;
  for (const TablePtr& table : tables) {
    const auto built = provenance_of(TableState::at_ref(table, base));
    if (built && std::ranges::any_of(built->inputs, [&](const auto& input) {
          return rows_now.contains(input.first) && rows_now.at(input.first) != input.second.rows;
        }))
      stale.push_back(short_name(workspace, table->name));
  }
  if (stale.empty()) return std::nullopt;
  Error error(
      Exit::Blocked,
      std::format("the refresh left out these published models, which this checkout lacks: {}",
                  join(stale)),
      "update the checkout and refresh again; or, if they were deleted, list them under "
      "lineage.inputs in reble.yml");
  const auto is_behind_on = [&](const std::string& name) {
    return workspace.git().ever_had(name) == false;
  };
  if (is_nightly && std::ranges::any_of(stale, is_behind_on)) return error;
  workspace.report.warn(std::format("{}; {}", error.what(), error.hint()));
  return std::nullopt;
}

}  // namespace reble
