#include "branching/breakage.h"

#include <format>

#include "branching/drift.h"
#include "branching/lost_models.h"
#include "branching/unseen_work.h"
#include "project/placement.h"
#include "project/view_inputs.h"
#include "publish/provenance.h"

namespace reble {
namespace {

using Causes = std::map<TableName, std::set<std::string>>;

constexpr const char* kPublishedSql = "its published SQL";

Model detached(Model model) {
  // Other checkouts' models must not make its names ambiguous.
  model.bare_names[lower(model.table.name)] = model.table;
  for (const auto& [spelling, table] : model.inputs) {
    if (spelling.size() == 1) model.bare_names[lower(table.name)] = table;
  }
  model.parents.clear();
  model.children.clear();
  return model;
}

bool loses_a_column(const TableState& before, const TableState& after) {
  return before.table && std::ranges::any_of(before.schema().fields, [&](const Field& column) {
           return !after.table || find_named(after.schema().fields, column.name) == nullptr;
         });
}

class Breakage {
 public:
  Breakage(const Workspace& workspace, const BranchView& after, Causes changed_by)
      : workspace_(workspace),
        before_(after.catalog(),
                {.name = after.record().base_ref, .base_ref = after.record().base_ref}),
        after_(after),
        changed_by_(std::move(changed_by)) {}

  // `rebuilt` have been built on the changed tables already.
  std::vector<BrokenModel> find(const std::set<TableName>& rebuilt) {
    const Project project(models_after(rebuilt), workspace_.project().names());
    ModelList reached;
    for (const Model* model : project.models()) {
      std::set<std::string> causes;
      for (const Input& input : model->inputs) {
        if (changed_by_.contains(input.table)) causes.insert_range(changed_by_.at(input.table));
      }
      if (causes.empty() || rebuilt.contains(model->table)) continue;
      changed_by_[model->table].merge(causes);
      reached.push_back(model);
    }
    Report unheard;
    const BuildSite quiet{workspace_.warehouse, workspace_.engine, workspace_.sources, unheard};
    const std::vector<BindFailure> already = bind_models(quiet, before_, reached);
    for (const auto& [model, error] : bind_models(quiet, after_, reached)) {
      if (std::ranges::contains(already, model, &BindFailure::model)) continue;
      const bool is_here = model->query.origin != kPublishedSql;
      broken_.push_back({model->name, is_here ? model->query.origin : "",
                         split(error.what(), '\n').front(),
                         Strings(std::from_range, changed_by_.at(model->table))});
    }
    return std::move(broken_);
  }

 private:
  // A migration is judged by the checkout's edits, which a promote can publish with it.
  [[nodiscard]] bool keeps_published_sql(const Model& model,
                                         const std::set<TableName>& rebuilt) const {
    if (rebuilt.empty()) return is_behind(workspace_, before_, model);
    return !rebuilt.contains(model.table) &&
           differs_from(model, before_.read(model.table), workspace_.git());
  }

  [[nodiscard]] std::optional<Model> published_model(const TableName& table, const std::string& sql,
                                                     const Provenance& built) const {
    auto model = workspace_.git().read_earlier(sql, table.name);
    if (!model) return std::nullopt;
    model->name = short_name(workspace_, table);
    ViewInputs(workspace_.engine, workspace_.warehouse.catalog, workspace_.project().names())
        .write_out(*model);
    model->bare_names = bare_names_in(built, table, model->facts);
    model->table = table;
    model->query.origin = kPublishedSql;
    return model;
  }

  std::vector<Model> models_after(const std::set<TableName>& rebuilt) {
    std::vector<Model> models;
    for (const Model* model : workspace_.project().models()) {
      const TableState base = before_.read(model->table);
      const auto built = keeps_published_sql(*model, rebuilt) ? provenance_of(base) : std::nullopt;
      const std::string sql =
          built ? recorded_sql(base.table->metadata, built->version.source_hash) : "";
      models.push_back(published_model(model->table, sql, built.value_or(Provenance()))
                           .value_or(detached(*model)));
    }
    for (const TablePtr& table : tables_of_unseen_models(workspace_)) {
      if (after_.record().departures.retired.contains(table->name)) continue;
      const Provenance built = *last_promoted(table->metadata, workspace_.settings.default_base);
      if (auto model = published_model(table->name, built.sql, built)) {
        models.push_back(std::move(*model));
      } else {
        assume_the_worst(table->name, built);
      }
    }
    return models;
  }

  // For a model whose SQL is too long to be recorded.
  void assume_the_worst(const TableName& table, const Provenance& built) {
    for (const auto& [input, causes] : changed_by_) {
      if (built.inputs.contains(input.text()) &&
          loses_a_column(before_.read(input), after_.read(input)))
        broken_.push_back({short_name(workspace_, table), "",
                           std::format("its SQL is not known, and {} loses a column",
                                       short_name(workspace_, input)),
                           Strings(std::from_range, causes)});
    }
  }

  const Workspace& workspace_;
  BranchView before_;
  const BranchView& after_;
  Causes changed_by_;
  std::vector<BrokenModel> broken_;
};

}  // namespace

std::vector<BrokenModel> find_broken_models(const Workspace& workspace, const Preview& preview) {
  Causes changed_by;
  BranchRecord migrated{.name = kMain};
  for (const auto& [name, table] : preview.tables) {
    migrated.rehearsal.tables[name].schema =
        table ? dump_json(to_json(table->metadata.current_schema())) : "";
    for (const StepPreview& step : preview.steps) {
      // A renamed table is listed under one of its names only.
      if (step.previewed &&
          (!table || std::ranges::contains(step.tables, name, &TableChanges::table)))
        changed_by[name].insert(step.version);
    }
  }
  if (changed_by.empty()) return {};
  CatalogView catalog = workspace.look();
  return Breakage(workspace, BranchView(catalog, migrated), changed_by).find({});
}

std::vector<BrokenModel> models_broken_by(const Workspace& workspace, const BranchView& view,
                                          const std::set<TableName>& published) {
  Causes changed_by;
  for (const TableName& table : published) {
    const TableState base = view.base(table);
    if (view.record().rehearsal.tables.contains(table) ||
        (rows_version(base) != 0 && base.schema_id != view.read(table).schema_id))
      changed_by[table] = {short_name(workspace, table)};
  }
  if (changed_by.empty()) return {};
  std::vector<BrokenModel> broken = Breakage(workspace, view, changed_by).find(published);
  // Nothing is published of a model that was never built.
  std::erase_if(broken, [&](const BrokenModel& model) {
    const TableName spelt = table_called(model.name, workspace.settings.space);
    return rows_version(
               view.base(workspace.project().names().resolve({spelt.space, spelt.name}))) == 0;
  });
  return broken;
}

std::optional<Error> broken_by_promote(const Workspace& workspace, const BranchView& view,
                                       const std::set<TableName>& published) {
  Strings lines;
  Strings unseen;
  for (const BrokenModel& model : models_broken_by(workspace, view, published)) {
    lines.push_back(std::format(
        "the new columns of {} would break the published model {}{}: {}", join(model.causes),
        model.name, model.file.empty() ? ", which this checkout lacks" : "", model.reason));
    if (model.file.empty()) unseen.push_back(model.name);
  }
  if (lines.empty()) return std::nullopt;
  return Error(
      Exit::Blocked, join(lines, "\n"),
      unseen.empty()
          ? "mend it, and build it on this branch with reble run"
          : std::format("update the checkout (git pull), mend it and run again; or, if it "
                        "was deleted on purpose, list {} under lineage.inputs in reble.yml",
                        join(unseen)));
}

}  // namespace reble
