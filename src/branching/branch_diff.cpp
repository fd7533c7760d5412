#include "branching/branch_diff.h"

#include <format>

#include "branching/anchors.h"
#include "branching/inline_models.h"
#include "branching/leaving.h"
#include "build/engine_choice.h"
#include "diff/distribution.h"
#include "publish/provenance.h"

namespace reble {
namespace {

const Model* stored_or_inline(const Workspace& workspace, const TableName& table) {
  const Model* stored = workspace.project().find(table);
  return stored != nullptr ? stored : workspace.project().find_inline(table);
}

Strings key_for(const Workspace& workspace, const TableName& table, const Fields& columns) {
  const auto& configured = workspace.settings.diff_keys;
  for (const std::string& name : {table.text(), table.name}) {
    if (const auto key = configured.find(lower(name));
        key != configured.end() && may_stand_for(workspace, name, table))
      return key->second;
  }
  const Model* model = stored_or_inline(workspace, table);
  if (model == nullptr) return {};
  if (!model->is_from_dbt()) return model->row_key();
  const auto is_column = [&](const std::string& name) {
    return find_named(columns, name) != nullptr;
  };
  return std::ranges::all_of(model->likely_key, is_column) ? model->likely_key : Strings();
}

// Any table can be compared with another ref, and one that another engine wrote on a ref of the
// branch's name can be compared with the base.
TableState own_side(const BranchView& view, const TableName& name, const std::string& against) {
  const BranchRecord& record = view.record();
  const TablePtr table = view.catalog().table(name);
  if (!table)
    throw Error(std::format("there is no table {}", name.text()),
                "reble status lists the branch's tables");
  if (record.name != record.base_ref && table->metadata.head(record.name))
    return TableState::at_ref(table, record.name);
  if (against != "base") return view.read(name);
  throw Error(
      std::format("{} is not built on the branch {}", name.text(), record.name),
      std::format("reble run --models {}, or compare two refs with --against", name.text()));
}

TableState other_side(const Workspace& workspace, const BranchView& view, const TableName& name,
                      const std::string& against) {
  if (against == "base") {
    if (view.anchor_is_lost(name)) {
      workspace.report.warn(
          std::format("the branch point of {} has expired, so it is compared with {} as it is now",
                      name.text(), view.record().base_ref));
    }
    return view.anchored(name);
  }
  // A change-set's id will do for its branch's name.
  const State& state = view.catalog().state();
  const BranchRecord* other =
      state.find(against) != nullptr ? state.find(against) : state.bound_to({.changeset = against});
  if (other != nullptr && against != kMain) return BranchView(view.catalog(), *other).read(name);
  const TablePtr table = view.catalog().table(name);
  if (against != kMain && against != view.record().base_ref && !table->metadata.head(against)) {
    throw Error(std::format("table {} has no ref {}", name.text(), against),
                "give --against base, main, or a branch or tag");
  }
  return TableState::at_ref(table, against);
}

Leniency leniency_for(const Workspace& workspace, const TableName& table,
                      const BranchDiffOptions& options) {
  Leniency leniency =
      options.is_exact ? Leniency{.tolerance = 0} : workspace.settings.diff_leniency;
  if (!options.is_exact) leniency.add(own_leniency(workspace, table));
  leniency.add(options.leniency);
  if (!may_stand_for(workspace, table.name, table)) {
    std::erase_if(leniency.ignored_columns, [&](const std::string& given) {
      return lower(given).starts_with(lower(table.name) + ".") &&
             !lower(given).starts_with(lower(table.text()) + ".");
    });
  }
  return leniency;
}

// From the base's table to what its SQL gives on the pins.
Json newer_input(const Workspace& workspace, const TableState& stored, const TableState& baseline,
                 DiffOptions options) {
  if (std::ranges::any_of(options.key, [&](const std::string& column) {
        return find_named(baseline.schema().fields, column) == nullptr;
      }))
    options.key.clear();
  options.sample_limit = 0;
  options.export_file.clear();
  options.rows_file.clear();
  options.with_summary = false;
  return counts_of(
      diff_table(workspace.engine, workspace.warehouse.storage, stored, baseline, options));
}

}  // namespace

Leniency own_leniency(const Workspace& workspace, const TableName& table) {
  Leniency leniency;
  if (const Model* model = stored_or_inline(workspace, table))
    leniency = {model->diff_tolerance, model->diff_ignored};
  const auto& configured = workspace.settings.diff_leniency_of;
  for (const std::string& name : {table.name, table.text()}) {
    if (const auto own = configured.find(lower(name));
        own != configured.end() && may_stand_for(workspace, name, table))
      leniency.add(own->second);
  }
  return leniency;
}

std::vector<TableName> built_tables(const Project& project, const BranchView& view) {
  std::vector<TableName> tables;
  for (const Model* model : project.models()) tables.push_back(model->table);
  tables.append_range(removed_models(project, view.record()));
  std::erase_if(tables, [&](const TableName& table) { return !view.has_built(table); });
  tables.append_range(view.record().departures.retired | std::views::keys);
  return tables;
}

DiffOptions comparison_for(const Workspace& workspace, const TableName& table,
                           const TableState& after, const BranchDiffOptions& options) {
  const Leniency leniency = leniency_for(workspace, table, options);
  return {.key = key_for(workspace, table, after.table ? after.schema().fields : Fields()),
          .schema_only = options.schema_only,
          .sample_limit = options.sample_limit,
          .leniency = leniency,
          .sets_last_digits_apart = !leniency.tolerance,
          .export_file = options.export_file,
          .with_summary = options.with_summary,
          .rows_file = options.rows_file,
          .most_rows_in_file = options.most_rows_in_file};
}

TableDiff diff_branch_table(const Workspace& workspace, const BranchView& view,
                            const TableName& table, const BranchDiffOptions& options) {
  if (view.record().departures.retired.contains(table))
    return diff_of_retirement(workspace, view, table);
  std::optional<InlineRows> unstored;
  if (const Model* model = workspace.project().find_inline(table))
    unstored.emplace(workspace, view, *model);
  const TableState after =
      unstored ? unstored->on_branch() : own_side(view, table, options.against);
  DiffOptions comparison = comparison_for(workspace, table, after, options);
  if (comparison.key.empty() && workspace.settings.require_diff_key && !options.schema_only) {
    throw Error(
        Exit::MissingKey,
        std::format("table {} has no diff key, and diff.on_missing_key is error", table.text()),
        "add '-- key: COLUMN' to the model, or an entry under diff.keys in reble.yml");
  }
  const bool has_baseline =
      options.baseline != nullptr && options.against == "base" && !options.schema_only;
  const auto as_on_other_side = [&](const TableName& other) {
    const bool is_read =
        std::ranges::contains(stored_or_inline(workspace, table)->inputs, other, &Input::table);
    return has_baseline && is_read ? options.baseline->of(other).state
                                   : other_side(workspace, view, other, options.against);
  };
  const TableState stored = unstored ? unstored->among(as_on_other_side)
                                     : other_side(workspace, view, table, options.against);
  Baseline* baseline = has_baseline && !unstored ? options.baseline : nullptr;
  const auto old_side = [&] {
    BaselineTable side = baseline == nullptr ? BaselineTable{stored} : baseline->of(table);
    // A placeholder's columns are those of some first draft, which main never really had.
    if (side.state.snapshot() != nullptr &&
        side.state.snapshot()->summary.contains(kCreatedTableKey))
      side.state = {};
    return side;
  };
  Storage& storage = workspace.warehouse.storage;
  // An export brings the rows to this machine anyway.
  if (options.export_file.empty() && options.rows_file.empty() && !unstored)
    comparison.engine = engine_to_read(workspace, view, {&table, 1});
  const auto compute = [&](const DiffOptions& asked) {
    const auto [before, basis, note] = old_side();
    TableDiff diff = diff_table(workspace.engine, storage, before, after, asked);
    diff.basis = basis;
    diff.basis_note = note;
    if (basis == Basis::Sql) diff.newer_input = newer_input(workspace, stored, before, asked);
    return diff;
  };
  const auto origin = [&]() -> std::string {
    if (unstored) return {};
    if (std::string recipe = baseline == nullptr ? "" : baseline->recipe_of(table); !recipe.empty())
      return recipe;
    const auto [before, basis, note] = old_side();
    return basis == Basis::Table ? identity_of(before) + note : "";
  };
  TableDiff diff = diff_once(workspace.settings.diff_cache, workspace.engine.options(), origin,
                             after, comparison, compute);
  if (diff.basis == Basis::StaleTable)
    workspace.report.warn(
        std::format("the diff of {0} includes newer input: {1}'s table is behind the pins, and its "
                    "SQL cannot be run on them, since {2}",
                    short_name(workspace, table), view.record().base_ref, diff.basis_note));
  if (options.with_distributions && !options.schema_only && comparison.engine == EngineKind::DuckDb)
    diff.distributions = distributions(workspace.engine, storage, old_side().state, after, diff);
  return diff;
}

}  // namespace reble
