#include "branching/renaming.h"

#include <format>

#include "branching/lifecycle.h"
#include "branching/lost_models.h"
#include "publish/departures.h"
#include "publish/provenance.h"
#include "publish/refs.h"

namespace reble {
namespace {

class RenameSearch {
 public:
  RenameSearch(const Workspace& workspace, const Project& project)
      : workspace_(workspace), project_(project) {}

  // By the old name.
  std::map<TableName, const Model*> find() {
    ModelList unbuilt;
    for (const Model* model : project_.models()) {
      if (!model->renamed_from.empty()) {
        follow_entry(*model);
      } else if (!project_.names().is_listed(model->table)) {
        unbuilt.push_back(model);
      }
    }
    if (!unbuilt.empty() && workspace_.settings.default_base == kMain &&
        !workspace_.git().commit().empty())
      recognise(unbuilt);
    return found_;
  }

 private:
  const std::vector<TablePtr>& leftovers() {
    if (!leftovers_) leftovers_ = tables_without_model(workspace_);
    return *leftovers_;
  }

  static Error bad_entry(const Model& model, const std::string& why, const std::string& hint) {
    return {Exit::BadModel,
            std::format("{}:{}: {} cannot be renamed from {}: {}", model.query.origin,
                        model.renamed_from_line, model.name, model.renamed_from, why),
            hint};
  }

  // A bare name is looked for beside the model first, and then in the project's other namespaces.
  TableName table_named(const Model& model) {
    Strings parts = split(model.renamed_from, '.');
    if (parts.size() > 1) return project_.names().resolve(parts);
    std::vector<TableName> named;
    for (const TablePtr& table : leftovers()) {
      if (!same_name(table->name.name, parts[0])) continue;
      if (table->name.space == model.table.space) return table->name;
      named.push_back(table->name);
    }
    if (named.size() > 1)
      throw bad_entry(model, std::format("it may be {} or {}", named[0].text(), named[1].text()),
                      "add its namespace");
    return named.empty() ? project_.names().resolve(parts) : named[0];
  }

  void follow_entry(const Model& model) {
    Catalog& catalog = workspace_.warehouse.catalog;
    // The entry has done its work, and may stay.
    const TableState own = TableState::at_ref(catalog.load_table(model.table), kMain);
    const bool is_taken = rows_version(own) != 0;
    if (is_taken && last_promoted(own.table->metadata)) return;
    const TableName old = table_named(model);
    const TableState state = TableState::at_ref(catalog.load_table(old), kMain);
    if (is_retired(state))
      throw bad_entry(model, "that table is retired",
                      std::format("reble revert {} brings it back; or remove the entry",
                                  property(state.snapshot()->summary, "reble.promote")));
    if (rows_version(state) == 0) {
      workspace_.report.warn(
          std::format("{}:{}: no table {} is published, so {} starts without a past",
                      model.query.origin, model.renamed_from_line, old.text(), model.name));
      return;
    }
    if (project_.find(old) != nullptr || found_.contains(old))
      throw bad_entry(model, "another model has that table",
                      "promote the rename first, and then add the other model");
    if (is_declared_input(workspace_, old))
      throw bad_entry(model, "lineage.inputs keeps that table as it is", "remove one of the two");
    if (!std::ranges::contains(leftovers(), old, &Table::name))
      throw bad_entry(model, "no model of this project built that table",
                      "correct the entry; a revision can rename an input table");
    if (workspace_.settings.default_base != kMain)
      throw bad_entry(model, "a table has one name on all its branches, and the base is not main",
                      "remove the entry");
    found_[old] = &model;
  }

  void recognise(const ModelList& unbuilt) {
    std::vector<std::pair<TableName, const Model*>> pairs;
    std::optional<State> state;
    for (const TablePtr& table : leftovers()) {
      const TableName& old = table->name;
      if (found_.contains(old) || is_declared_input(workspace_, old)) continue;
      if (!state) state = workspace_.load_state();
      const ModelVersion published = last_promoted(table->metadata)->version;
      for (const Model* model : unbuilt) {
        if (is_on_a_branch(*state, old, model->table) ||
            (published.same_as(model->version) && git_has_lost(old, *model) &&
             !comes_from_behind(*state, *model, old)))
          pairs.emplace_back(old, model);
      }
    }
    for (const auto& [old, model] : pairs) {
      if (std::ranges::count_if(pairs, [&](const auto& other) {
            return other.first == old || other.second == model;
          }) == 1) {
        found_[old] = model;
      } else {
        workspace_.report.warn(std::format(
            "{} has the SQL of {}, and so has another model; if it is the one that was renamed, "
            "add '-- renamed_from: {}'",
            model->name, old.name, short_name(workspace_, old)));
      }
    }
  }

  // So that it holds through later edits, and in a clone without history.
  static bool is_on_a_branch(const State& state, const TableName& old, const TableName& name) {
    return std::ranges::any_of(state.branches() | std::views::values, [&](const auto& record) {
      const auto renamed = record.departures.renamed.find(old);
      return renamed != record.departures.renamed.end() && renamed->second == name;
    });
  }

  // Git's history is read under today's `namespaces`, so a folder that has moved shows no old name.
  bool git_has_lost(const TableName& old, const Model& model) {
    GitBaseline& git = workspace_.git();
    const std::string name = same_name(old.name, model.table.name) && git.version_before(model)
                                 ? model.name
                                 : short_name(workspace_, old);
    return git.had_model(name, GitBaseline::Point::MergeBase) || git.ever_had(name) == true;
  }

  // A checkout from before a move to another namespace looks just like the move back.
  static bool comes_from_behind(const State& state, const Model& model, const TableName& old) {
    const auto left = find_left_name(state, model.table);
    return left && !left->by_revert && same_name(old.name, model.table.name);
  }

  const Workspace& workspace_;
  const Project& project_;
  std::optional<std::vector<TablePtr>> leftovers_;
  std::map<TableName, const Model*> found_;
};

}  // namespace

void follow_renames(const Workspace& workspace, Project& project) {
  for (const auto& [old, model] : RenameSearch(workspace, project).find())
    project.keep_in(TableName(model->table), old);
}

Model before_rename(const Workspace& workspace, const Model& model) {
  Model earlier = model;
  if (model.moves_to && !workspace.git().version_before(model))
    earlier.name = short_name(workspace, model.table);
  return earlier;
}

std::string obstacle_to_rename(const Workspace& workspace, const TableName& from,
                               const TableName& to) {
  Catalog& catalog = workspace.warehouse.catalog;
  try {
    catalog.check_rename(from);
  } catch (const Error& error) {
    if (error.code() != Exit::Failure) throw;
    return std::format("{}{}", error.what(), error.hint().empty() ? "" : " (" + error.hint() + ")");
  }
  const TableState holder = TableState::at_ref(catalog.load_table(to), kMain);
  if (is_retired(holder))
    return std::format("the retired table {} keeps that name until gc frees it", to.text());
  if (!holder.table) return {};
  if (base_token(holder) != base_token({}) || last_promoted(holder.table->metadata))
    return "there is a table " + to.text();
  const State state = workspace.load_state();
  for (const auto& [name, ref] : holder.table->metadata.refs) {
    const BranchRecord* record = state.find(name);
    // A branch's next run takes its own build of the model to the renamed table.
    if (name != kMain && (record == nullptr || record->author != workspace.actor.user))
      return std::format("the branch {} has built a table {}", name, to.text());
  }
  return {};
}

Error cannot_rename(const TableName& from, const TableName& to, const std::string& why) {
  return {Exit::Blocked, std::format("{} cannot be renamed to {}: {}", from.text(), to.text(), why),
          "mend that, or give the model its old name again"};
}

void clear_name(const Workspace& workspace, const TableName& name) {
  const TablePtr holder = workspace.warehouse.catalog.load_table(name);
  if (!holder || drop_if_abandoned(workspace, *holder)) return;
  throw Error(Exit::Blocked, std::format("the name {} is in use", name.text()),
              "discard the branch that has built it, which reble branch list shows, and try again");
}

}  // namespace reble
