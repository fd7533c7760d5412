#include "build/input_changes.h"

#include <format>

#include "diff/remainder.h"
#include "engine/duckdb/sql_text.h"

namespace reble {
namespace {

// Above this, changes that outweigh their table are slower to process than the table.
constexpr int64_t kSmallChangeBytes = int64_t{32} << 20;
// Below this, pairing rows off saves nothing.
constexpr int64_t kLeastPairedBytes = 1 << 20;

std::string spelt(const Input& input) { return lower(join(input.spelling, ".")); }

int64_t bytes_of(const std::vector<Scan>& scans) {
  int64_t bytes = 0;
  for (const Scan& scan : scans) bytes += scan.bytes();
  return bytes;
}

}  // namespace

std::expected<InputChanges, Reason> InputChanges::since(DuckDbSession& session, const BuildJob& job,
                                                        const Provenance& build,
                                                        const Fields& output, Rewrites rewrites) {
  InputChanges changes(session, job);
  std::optional<Reason> obstacle = changes.find(build, rewrites);
  if (!obstacle && !changes.empty()) obstacle = changes.analyse_and_bind(output);
  if (obstacle) return std::unexpected(*obstacle);
  return changes;
}

// One pass over both sides, which holds only the rows that differ. Empty if their order has
// changed.
std::string InputChanges::pair_off(const TableDelta& delta) {
  if (delta.lost.size() != 1 || delta.gained.size() != 1) return {};
  const Fields& columns = delta.gained[0].state.schema().fields;
  Strings unread;
  for (const Field& column : columns) {
    if (!job_.model.facts.may_read(column.name)) unread.push_back(column.name);
  }
  const auto counted = [&](const Scan& scan) {
    return counted_scan(session_.engine(), session_.storage(), scan);
  };
  if (!bind_remainders(session_, counted(delta.lost[0]), counted(delta.gained[0]), unread))
    return {};
  std::string name = std::format("__reble_remainder{}", changed_.size());
  session_.keep(
      name, R"(SELECT *, false AS is_gained FROM "before" UNION ALL SELECT *, true FROM "after")",
      columns.size());
  session_.rows("DROP TABLE before_rest; DROP TABLE after_rest");
  return name;
}

std::optional<Reason> InputChanges::find(const Provenance& build, Rewrites rewrites) {
  for (const Input& input : job_.model.inputs) {
    const TableState now = job_.view.read(input.table);
    const auto then = job_.as_read(input, build);
    if (!then) return Reason{Cause::InputNotAsRead, input.label()};
    TableDelta delta = table_delta(session_.storage(), *then, now,
                                   session_.pruning(job_.model.facts.filter_for(input.spelling)));
    const int64_t lost = bytes_of(delta.lost);
    if (std::string kept =
            rewrites == Rewrites::PairedOff && lost > kLeastPairedBytes ? pair_off(delta) : "";
        !kept.empty()) {
      changed_.push_back({&input, std::move(delta), std::move(kept)});
      continue;
    }
    const int64_t whole =
        now.snapshot() == nullptr
            ? 0
            : number_property(now.snapshot()->summary, "total-files-size", INT64_MAX);
    if (delta.is_rewrite || (lost > kSmallChangeBytes && lost + bytes_of(delta.gained) > whole))
      return Reason{Cause::InputRewritten, input.label()};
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
  for (const auto& [input, delta, remainder] : changed_) {
    if (!remainder.empty()) {
      Strings columns;
      for (const Field& column : delta.gained[0].state.schema().fields)
        columns.push_back(std::format("c{} AS {}", columns.size(), sql::name(column.name)));
      Strings sides;
      for (const Part part : parts)
        sides.emplace_back(part == &TableDelta::gained ? "is_gained" : "NOT is_gained");
      session_.create_view(input->spelling,
                           std::format("SELECT {} FROM temp.{} WHERE {}", join(columns), remainder,
                                       join(sides, " OR ")));
      continue;
    }
    std::vector<Scan> scans;
    for (const Part part : parts) scans.append_range(delta.*part);
    if (scans.empty()) scans.push_back({.state = job_.view.read(input->table)});
    session_.bind_union(input->spelling, scans);
  }
  return session_.stage(query);
}

}  // namespace reble
