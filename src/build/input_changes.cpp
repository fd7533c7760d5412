#include "build/input_changes.h"

namespace reble {
namespace {

// Above this, changes that outweigh their table are slower to process than the table.
constexpr int64_t kSmallChangeBytes = int64_t{32} << 20;

std::string spelt(const Input& input) { return lower(join(input.spelling, ".")); }

int64_t bytes_of(const std::vector<Scan>& scans) {
  int64_t bytes = 0;
  for (const Scan& scan : scans) bytes += scan.bytes();
  return bytes;
}

}  // namespace

std::expected<InputChanges, Reason> InputChanges::since(DuckDbSession& session, const BuildJob& job,
                                                        const Provenance& build,
                                                        const Fields& output) {
  InputChanges changes(session, job);
  std::optional<Reason> obstacle = changes.find(build);
  if (!obstacle && !changes.empty()) obstacle = changes.analyse_and_bind(output);
  if (obstacle) return std::unexpected(*obstacle);
  return changes;
}

std::optional<Reason> InputChanges::find(const Provenance& build) {
  for (const Input& input : job_.model.inputs) {
    const TableState now = job_.view.read(input.table);
    const auto then = job_.as_read(input, build);
    if (!then) return Reason{Cause::InputNotAsRead, input.table.name};
    TableDelta delta = table_delta(session_.storage(), *then, now,
                                   session_.pruning(job_.model.facts.filter_for(input.spelling)));
    const int64_t lost = bytes_of(delta.lost);
    const int64_t whole =
        now.snapshot() == nullptr
            ? 0
            : number_property(now.snapshot()->summary, "total-files-size", INT64_MAX);
    if (delta.is_rewrite || (lost > kSmallChangeBytes && lost + bytes_of(delta.gained) > whole))
      return Reason{Cause::InputRewritten, input.table.name};
    if (!delta.gained.empty() || !delta.lost.empty())
      changed_.push_back({&input, std::move(delta)});
  }
  return std::nullopt;
}

std::optional<Reason> InputChanges::analyse_and_bind(const Fields& output) {
  const Model& model = job_.model;
  IncrementQuestion question{model.query, output};
  for (const Changed& change : changed_) question.changed.insert(spelt(*change.input));
  for (const Input& input : model.inputs) {
    for (const Field& column : job_.view.read(input.table).schema().fields)
      question.input_columns.insert(lower(column.name));
  }
  shape_ = increment_shape(session_.engine(), question);
  if (!shape_.obstacle.empty()) return Reason{Cause::Construct, shape_.obstacle};

  // Rows that come from no changed input cancel out, so there is no need to read theirs.
  for (const Input& input : model.inputs) {
    if (question.changed.contains(spelt(input))) continue;
    const TableState state = job_.view.read(input.table);
    if (shape_.partners.contains(spelt(input))) {
      session_.bind_table(input.spelling, state, model.facts.filter_for(input.spelling));
    } else {
      session_.bind_empty(input.spelling, state.schema().fields);
    }
  }
  return std::nullopt;
}

bool InputChanges::has_lost_rows() const {
  return std::ranges::any_of(changed_,
                             [](const Changed& change) { return !change.delta.lost.empty(); });
}

Relation InputChanges::query_over(std::initializer_list<Part> parts, const UserQuery& query) {
  for (const auto& [input, delta] : changed_) {
    std::vector<Scan> scans;
    for (const Part part : parts) scans.append_range(delta.*part);
    if (scans.empty()) scans.push_back({.state = job_.view.read(input->table)});
    session_.bind_union(input->spelling, scans);
  }
  return session_.stage(query);
}

}  // namespace reble
