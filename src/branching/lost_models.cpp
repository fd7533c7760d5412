#include "branching/lost_models.h"

#include <format>

#include "branching/lifecycle.h"
#include "publish/provenance.h"

namespace reble {
namespace {

bool is_declared_input(const Workspace& workspace, const TableName& table) {
  return std::ranges::any_of(workspace.settings.declared_inputs, [&](const std::string& name) {
    return same_name(name, table.name) || same_name(name, table.text());
  });
}

}  // namespace

std::optional<Error> frozen_input(const Workspace& workspace, const BranchView& view,
                                  const TableName& table, const std::string& reader) {
  // Another namespace's models are another project's, which keeps them up to date.
  if (table.space != workspace.settings.space || workspace.project().find(table) != nullptr ||
      is_declared_input(workspace, table))
    return std::nullopt;
  const std::string& base = workspace.settings.default_base;
  if (!was_made_by_model(TableState::at_ref(view.catalog().table(table), base), base))
    return std::nullopt;
  return Error(
      Exit::BadModel,
      std::format("{} reads {}, whose model is not in this checkout, so nothing would keep "
                  "that table up to date",
                  reader, table.name),
      std::format("read the model that replaced it, or restore its file (git pull, if it is a "
                  "colleague's); to go on reading the table as it is, list {} under lineage.inputs "
                  "in reble.yml",
                  table.name));
}

void refuse_frozen_inputs(const Workspace& workspace, const BranchView& view) {
  for (const Model* model : workspace.project().models()) {
    for (const auto& [spelling, table] : model->inputs) {
      if (const auto error = frozen_input(workspace, view, table, model->name))
        throw error->at(
            std::format("{}:{}", model->query.origin, model->line_naming(spelling.back())));
    }
  }
}

bool holds_foreign_rows(const Workspace& workspace, const BranchView& view, const Model& model) {
  const TableState base = view.base(model.table);
  // Once declared an input, it may have been filled by others for months.
  return has_rows_of_no_model(base, view.record().base_ref) ||
         (is_declared_input(workspace, model.table) && rows_version(base) != 0 &&
          !provenance_of(base));
}

std::vector<TablePtr> tables_of_unseen_models(const Workspace& workspace) {
  std::vector<TablePtr> tables = tables_without_model(workspace);
  std::erase_if(tables, [&](const TablePtr& table) {
    return is_declared_input(workspace, table->name) ||
           workspace.git().ever_had(table->name.name) == true;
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
      stale.push_back(table->name.name);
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
