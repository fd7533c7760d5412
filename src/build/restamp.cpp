#include "build/memory/sources.h"

// Finds a build of the model whose inputs differ from today's in nothing that its query reads.
namespace reble {

Attempt restamp(const BuildJob& job) {
  for (const Start start : job.plan.starts) {
    const TableState state = job.state_at(start);
    std::optional<Provenance> build = provenance_of(state);
    if (auto findings = build ? job.compare_inputs(*build) : std::nullopt) {
      if (build->memory) note_sources(job, *build->memory);
      const PreparedTable target{state.table, state.schema_id, build->spec_id,
                                 build->sort_order_id};
      return Written{
          {.target = target, .start = state, .memory = build->memory, .kept = build->kept},
          std::move(*findings)};
    }
  }
  return std::unexpected(Reason{Cause::InputsDiffer});
}

}  // namespace reble
