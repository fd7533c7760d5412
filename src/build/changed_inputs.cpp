#include "build/changed_inputs.h"

namespace reble {

std::expected<std::vector<InputRows>, Reason> inputs_since(DuckDbSession& session,
                                                           const BuildJob& job,
                                                           const Provenance& build) {
  std::vector<InputRows> inputs;
  for (const Input& input : job.model.inputs) {
    const auto then = job.as_read(input, build);
    if (!then) return std::unexpected(Reason{Cause::InputNotAsRead, input.label()});
    inputs.emplace_back(session, input.spelling, *then, job.view.read(input.table),
                        job.model.facts);
  }
  return inputs;
}

}  // namespace reble
