#include "build/changed_inputs.h"

namespace reble {

std::expected<std::vector<InputRows>, Reason> inputs_since(DuckDbSession& session,
                                                           const BuildJob& job,
                                                           const Provenance& build) {
  std::vector<InputRows> inputs;
  for (const Input& input : job.model.inputs) {
    const auto then = job.as_read(input, build);
    if (!then) return std::unexpected(Reason{Cause::InputNotAsRead, input.label()});
    const TableState now = job.view.read(input.table);
    InputRows& rows = inputs.emplace_back(session, input.spelling, *then, now, job.model.facts);
    rows.known_change = job.known_changes.find(*then, now, rows.fields());
  }
  return inputs;
}

}  // namespace reble
