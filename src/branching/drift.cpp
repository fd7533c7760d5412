#include "branching/drift.h"

#include "build/late_model.h"
#include "project/view_versions.h"
#include "publish/refs.h"
#include "publish/restate.h"

namespace reble {
namespace {

// The tables that a late model turned out to read had no pin, and so are like its files.
Strings moved_without_pin(const BranchView& view, const Model& model, const Model& known,
                          const Provenance& built) {
  Strings moved;
  for (const Input& input : known.inputs | std::views::drop(model.inputs.size())) {
    const TableState now =
        view.record().scope.contains(input.table) ? view.read(input.table) : view.base(input.table);
    if (input_version(now, model.facts) != built.inputs.at(input.table.text()))
      moved.push_back(input.table.text());
  }
  return moved;
}

}  // namespace

bool reads_migrated_column(const Model& model, const BranchView& view) {
  return std::ranges::any_of(model.inputs, [&](const Input& input) {
    return view.record().rehearsal.tables.contains(input.table) &&
           input_version(view.read(input.table), model.facts) !=
               input_version(view.stored(input.table), model.facts);
  });
}

bool has_only_described(const BranchView& view, const TableName& table) {
  return view.has_built(table) &&
         provenance_of(view.stored(table)).value_or(Provenance()).describes == Describes::Only;
}

bool is_owed(const Model& model, const BranchView& view) {
  return view.record().scope.contains(model.table) ||
         std::ranges::any_of(model.parents, [&](const Model* parent) {
           return view.has_built(parent->table) && !has_only_described(view, parent->table);
         });
}

std::string base_fingerprint(const BranchView& view, const TableName& table) {
  const auto provenance = provenance_of(view.base(table));
  return provenance ? provenance->version.fingerprint : "";
}

std::vector<Drift> check_drift(const BuildSite& site, const BranchView& view) {
  const Project& project = site.project();
  const BranchRecord& record = view.record();
  const auto entry = [&](const TableName& table, bool written) {
    return Drift{.table = table,
                 .written = written,
                 .moved = view.anchor_is_lost(table),
                 .expected = record.anchors.at(table).snapshot_id,
                 .current = view.base(table).snapshot_id};
  };
  std::map<TableName, Drift> pins;
  for (const Model* model : project.models_of(record.scope)) {
    if (has_only_described(view, model->table)) continue;
    for (const auto& [spelling, table] : model->inputs) {
      if (record.scope.contains(table) || !record.anchors.contains(table)) continue;
      // Only what its readers use counts, so a column added to an input is often no drift.
      pins.try_emplace(table, entry(table, false)).first->second.moved |=
          input_version(view.anchored(table), model->facts) !=
          input_version(view.base(table), model->facts);
    }
  }
  for (const auto& [table, rehearsed] : record.rehearsal.tables) {
    if (definition_token(view.catalog().table(table)) == rehearsed.base) continue;
    const Drift drift{table, false, true, view.anchored(table).snapshot_id,
                      view.base(table).snapshot_id};
    pins.insert_or_assign(table, drift);
  }
  std::vector<Drift> all;
  all.reserve(pins.size() + record.scope.size());
  for (const auto& [table, drift] : pins) all.push_back(drift);
  for (const TableName& table : record.scope) {
    all.push_back(entry(table, true));
    all.back().moved =
        view.anchor_token(table) != base_token(view.base(table)) ||
        (view.has_built(table) && has_lost_footing(view.stored(table), view.base(table)));
  }
  for (const Model* model : project.models_of(record.scope)) {
    // Until the branch has built it, the model lacks a run, and that is no drift.
    const auto built =
        (model->facts.files.empty() && !model->render) || !view.has_built(model->table)
            ? std::nullopt
            : provenance_of(view.read(model->table));
    if (!built || !built->version.same_as(model->version) || built->describes == Describes::Only)
      continue;
    const auto known = as_built(*model, *built);
    Strings moved = changed_files(versions_of_files(site, known ? *known : *model), *built);
    if (known) moved.append_range(moved_without_pin(view, *model, *known, *built));
    for (const std::string& file : moved)
      all.push_back({.table = model->table, .moved = true, .file = file_in_words(file)});
  }
  return all;
}

}  // namespace reble
