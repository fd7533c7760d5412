#include "branching/unaffected.h"

#include <format>

namespace reble {
namespace {

// Says what is the same, if all that the model reads is.
std::optional<std::string> compare_inputs(const BranchView& view, const Model& model,
                                          const EarlierBuild& build, SameRows& same_rows) {
  std::set<std::string> findings;
  for (const Input& input : model.inputs) {
    const TableState now = view.read(input.table);
    const auto then = input_as_read(build, model, now);
    if (!then) return std::nullopt;
    if (then->snapshot_id == now.snapshot_id) continue;
    const Fields read = columns_read(now, model.facts);
    if (!same_rows.check(*then, now, read, model.facts.minds_order)) return std::nullopt;
    findings.insert(
        read.size() == now.schema().fields.size()
            ? std::format("{} has the same rows as before", input.table.name)
            : std::format("the columns that it reads of {} have not changed", input.table.name));
  }
  return findings.empty() ? "its inputs have not changed" : join(findings, "; ");
}

}  // namespace

std::optional<EarlierBuild> earlier_build(const Model& model, const TableState& state) {
  const auto provenance = provenance_of(state);
  if (!provenance || !provenance->version.same_as(model.version)) return std::nullopt;
  const TableMetadata& table = state.table->metadata;
  const bool has_same_shape =
      schema_written(state) == state.schema_id &&
      (model.header.partition_by || provenance->spec_id == table.default_spec_id) &&
      (model.header.sort_by || provenance->sort_order_id == table.default_sort_order_id);
  return has_same_shape ? std::optional(EarlierBuild{state, *provenance}) : std::nullopt;
}

std::string why_no_shortcut(const Model& model, const Engine& engine) {
  if (!model.facts.untracked.empty()) return "it uses " + join(model.facts.untracked);
  if (model.header.refresh_always) return "it has refresh: always";
  if (engine.options().settings_that_shape_rows().contains("default_collation"))
    return "a default collation is set";
  return {};
}

std::optional<TableState> input_as_read(const EarlierBuild& build, const Model& model,
                                        const TableState& now) {
  if (!now.table) return std::nullopt;
  const auto read = build.provenance.inputs.find(now.table->name.text());
  const InputVersion present = input_version(now, model.facts);
  if (read == build.provenance.inputs.end() || read->second.uuid != present.uuid ||
      read->second.columns != present.columns)
    return std::nullopt;
  return state_with_rows(now, read->second.rows);
}

std::optional<Unaffected> find_unaffected(const Workspace& workspace, const BranchView& view,
                                          const Model& model, SameRows& same_rows) {
  if (!why_no_shortcut(model, workspace.engine).empty()) return std::nullopt;
  std::vector candidates{view.parent_of_build(model.table)};
  if (view.has_built(model.table)) candidates.push_back(view.read(model.table));
  for (const TableState& state : candidates) {
    const auto build = earlier_build(model, state);
    const bool is_draft = &state != &candidates.front();
    if (!build || (is_draft && build->provenance.base != view.anchor_token(model.table))) continue;
    try {
      if (const auto reason = compare_inputs(view, model, *build, same_rows))
        return Unaffected{*build, *reason};
    } catch (const Error& error) {
      // The files that it read may be gone, and a build does not need them.
      if (error.code() == Exit::Interrupted) throw;
    }
  }
  return std::nullopt;
}

}  // namespace reble
