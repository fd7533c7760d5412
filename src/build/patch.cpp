#include "build/output_table.h"
#include "diff/row_patch.h"
#include "iceberg/table_delta.h"
#include "query/increment_shape.h"

// Brings an earlier build up to date from what its inputs have gained and lost.
namespace reble {
namespace {

// Above this, changes that outweigh their table are slower to process than the table.
constexpr int64_t kSmallChangeBytes = int64_t{32} << 20;

struct ChangedInput {
  const Input* input;
  TableDelta delta;
};

std::string spelt(const Input& input) { return lower(join(input.spelling, ".")); }

int64_t bytes_of(const std::vector<Scan>& scans) {
  int64_t bytes = 0;
  for (const Scan& scan : scans) bytes += scan.bytes();
  return bytes;
}

class Incrementer {
 public:
  Incrementer(DuckDbSession& session, const BuildJob& job, const PreparedTable& prepared)
      : session_(session),
        job_(job),
        view_(job.view),
        model_(job.model),
        prepared_(prepared),
        target_(target_in(prepared)) {}

  Attempt write(const TableState& start, const Provenance& build) {
    if (const auto obstacle = find_changes(build)) return std::unexpected(*obstacle);
    if (changed_.empty()) return Written{{prepared_, start}, {{Cause::NoRowChanged}}};
    IncrementQuestion question{model_.query, target_.schema.fields};
    for (const ChangedInput& change : changed_) question.changed.insert(spelt(*change.input));
    for (const Input& input : model_.inputs) {
      for (const Field& column : view_.read(input.table).schema().fields)
        question.input_columns.insert(lower(column.name));
    }
    const IncrementShape shape = increment_shape(session_.engine(), question);
    if (!shape.obstacle.empty()) return std::unexpected(Reason{Cause::Construct, shape.obstacle});

    // Rows that come from no changed input cancel out, so there is no need to read theirs.
    for (const Input& input : model_.inputs) {
      if (question.changed.contains(spelt(input))) continue;
      if (shape.partners.contains(spelt(input))) {
        bind_whole(input);
      } else {
        session_.bind_empty(input.spelling, view_.read(input.table).schema().fields);
      }
    }
    RowPatch patch(session_, start, target_, model_.key);
    const Reason method =
        shape.group_columns.empty() ? by_row(patch, shape) : by_group(patch, shape);
    FilePatch files = patch.write();
    return Written{{prepared_, start, std::move(files.added), std::move(files.removed)}, {method}};
  }

 private:
  // Returns what stands in the way, if anything.
  std::optional<Reason> find_changes(const Provenance& build) {
    Storage& storage = session_.storage();
    for (const Input& input : model_.inputs) {
      const TableState now = view_.read(input.table);
      const auto then = job_.as_read(input, build);
      if (!then) return Reason{Cause::InputNotAsRead, input.table.name};
      TableDelta delta = table_delta(storage, *then, now,
                                     session_.pruning(model_.facts.filter_for(input.spelling)));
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

  void bind_whole(const Input& input) {
    session_.bind_table(input.spelling, view_.read(input.table),
                        model_.facts.filter_for(input.spelling));
  }

  // The query's rows, when the changed inputs hold only these parts of their changes.
  Relation query_over(std::initializer_list<std::vector<Scan> TableDelta::*> parts,
                      const UserQuery& query) {
    for (const auto& [input, delta] : changed_) {
      std::vector<Scan> scans;
      for (const auto part : parts) scans.append_range(delta.*part);
      if (scans.empty()) scans.push_back({.state = view_.read(input->table)});
      session_.bind_union(input->spelling, scans);
    }
    return session_.stage(query);
  }

  Reason by_row(RowPatch& patch, const IncrementShape& shape) {
    patch.add(query_over({&TableDelta::gained}, model_.query));
    const bool has_lost = std::ranges::any_of(
        changed_, [](const ChangedInput& change) { return !change.delta.lost.empty(); });
    if (has_lost || shape.has_fixed_rows)
      patch.take_away(query_over({&TableDelta::lost}, model_.query));
    return {has_lost ? Cause::OnlyChangedFiles : Cause::OnlyNewFiles};
  }

  Reason by_group(RowPatch& patch, const IncrementShape& shape) {
    const int64_t groups =
        patch.clear_groups(query_over({&TableDelta::gained, &TableDelta::lost},
                                      {shape.unfiltered_sql, model_.query.origin}),
                           shape.group_columns);
    for (const Input& input : model_.inputs) bind_whole(input);
    patch.add(session_.stage(model_.query));
    Strings names;
    for (const size_t column : shape.group_columns)
      names.push_back(target_.schema.fields[column].name);
    return {Cause::OnlyGroups, join(names), groups};
  }

  DuckDbSession& session_;
  const BuildJob& job_;
  const BranchView& view_;
  const Model& model_;
  const PreparedTable& prepared_;
  WriteTarget target_;
  std::vector<ChangedInput> changed_;
};

}  // namespace

Attempt patch(const BuildJob& job) {
  DuckDbSession session(job.site.engine, job.site.warehouse.storage);
  // An increment should not pay for opening every file of its inputs.
  for (const auto& [spelling, table] : job.model.inputs)
    session.bind_empty(spelling, job.view.read(table).schema().fields);
  const PreparedTable prepared = prepare_output(job, session.stage(job.model.query).columns);
  const TableState start = job.state_at(job.plan.starts.at(0));
  const std::optional<Provenance> build = provenance_of(start);
  if (!build || start.schema_id != prepared.schema_id || build->spec_id != prepared.spec_id)
    return std::unexpected(Reason{Cause::ShapeChanged});
  try {
    return Incrementer(session, job, prepared).write(start, *build);
  } catch (const RepeatedKey&) {
    throw;
  } catch (const Error& error) {
    // A row that has since been deleted can fail a cast, say, and a full build never sees it.
    if (error.code() == Exit::Interrupted) throw;
    return std::unexpected(Reason{Cause::IncrementFailed, split(error.what(), '\n').front()});
  }
}

}  // namespace reble
