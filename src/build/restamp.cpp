#include "build/ways.h"

// Finds a build of the model whose inputs differ from today's in nothing that its query reads.
namespace reble {
namespace {

// Says what is the same, if all that the model reads is.
std::optional<std::vector<Reason>> compare_inputs(const BuildJob& job, const Provenance& build) {
  const QueryFacts& facts = job.model.facts;
  std::set<Reason> findings;
  for (const Input& input : job.model.inputs) {
    const TableState now = job.view.read(input.table);
    const auto then = job.as_read(input, build);
    if (!then) return std::nullopt;
    if (then->snapshot_id == now.snapshot_id) continue;
    const Fields read = columns_read(now, facts);
    if (!job.same_rows.check(*then, now, read, facts.minds_order)) return std::nullopt;
    findings.insert(
        {read.size() == now.schema().fields.size() ? Cause::SameRows : Cause::SameColumns,
         input.table.name});
  }
  if (findings.empty()) findings.insert({Cause::SameInputs});
  return std::vector(findings.begin(), findings.end());
}

}  // namespace

Attempt restamp(const BuildJob& job) {
  for (const Start start : job.plan.starts) {
    const TableState state = job.state_at(start);
    const std::optional<Provenance> build = provenance_of(state);
    try {
      if (auto findings = build ? compare_inputs(job, *build) : std::nullopt) {
        const PreparedTable target{state.table, state.schema_id, build->spec_id,
                                   build->sort_order_id};
        return Written{{.target = target, .start = state}, std::move(*findings)};
      }
    } catch (const Error& error) {
      // The files that it read may be gone, and a build does not need them.
      if (error.code() == Exit::Interrupted) throw;
    }
  }
  return std::unexpected(Reason{Cause::InputsDiffer});
}

}  // namespace reble
